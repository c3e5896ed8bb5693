import { sql } from 'drizzle-orm';
import { boolean, index, pgTable, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { currentInstant, instant, reference, serialId } from '../../../platform/database/sql.ts';
import { comments, posts } from '../tables/content.ts';
import { tokens, userReference, users } from '../tables/people.ts';

const KINDS = [
  'LIKE',
  'COMMENT',
  'FOLLOW',
  'FOLLOW_REQUEST',
  'POST',
  'REPOST',
  'MODERATION',
  'PHOTO_FAILED',
] as const;

export const notifications = pgTable(
  'notifications',
  {
    id: serialId(),
    recipientId: userReference('recipient_id'),
    /** Null for notifications from moderators or from the server. */
    actorId: reference('actor_id').references(() => users.id, { onDelete: 'cascade' }),
    message: text('message'),
    kind: text('kind', { enum: KINDS }).notNull(),
    postId: reference('post_id').references(() => posts.id, { onDelete: 'cascade' }),
    commentId: reference('comment_id').references(() => comments.id, { onDelete: 'cascade' }),
    isRead: boolean('is_read').notNull().default(false),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    // A LIKE or FOLLOW stays after it is undone, so liking or following again does not notify twice.
    uniqueIndex('notifications_once').on(
      table.actorId,
      table.recipientId,
      table.kind,
      sql`coalesce(${table.commentId}, ${table.postId}, 0)`,
    ),
    index('notifications_by_recipient').on(table.recipientId, table.createdAt, table.id),
    index('notifications_unread')
      .on(table.recipientId, table.createdAt, table.id)
      .where(sql`not ${table.isRead}`),
    index('notifications_by_post').on(table.postId),
    index('notifications_by_comment').on(table.commentId).where(sql`${table.commentId} is not null`),
    index('notifications_by_age').on(table.createdAt),
  ],
);

export const PLATFORMS = ['FCM', 'APNS'] as const;

export const devices = pgTable(
  'devices',
  {
    pushToken: text('push_token').primaryKey(),
    platform: text('platform', { enum: PLATFORMS }).notNull(),
    memberId: userReference('member_id'),
    /** Logging out on a device ends its pushes. */
    sessionHash: text('session_hash')
      .notNull()
      .unique()
      .references(() => tokens.hash, { onDelete: 'cascade' }),
    registeredAt: instant('registered_at').notNull().default(currentInstant),
  },
  (table) => [index('devices_by_member').on(table.memberId)],
);
