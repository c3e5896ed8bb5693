import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { boolean, check, index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { currentInstant, instant, reference, serialId } from '../../../platform/database/sql.ts';
import { foldInSql } from '../words.ts';

// Member search must use the same expressions as its two indexes.
export const sortedAlias = (alias: SQLWrapper): SQL => sql`(lower(${alias}) collate "C")`;
export const nameWords = (name: SQLWrapper): SQL => sql`to_tsvector('simple', ${foldInSql(name)})`;

export const users = pgTable(
  'users',
  {
    id: serialId(),
    alias: text('alias').notNull(),
    email: text('email').notNull(),
    isEmailVerified: boolean('is_email_verified').notNull().default(false),
    passwordHash: text('password_hash').notNull(),
    name: text('name'),
    bio: text('bio'),
    isPrivate: boolean('is_private').notNull().default(false),
    followerCount: integer('follower_count').notNull().default(0),
    hasPhoto: boolean('has_photo').notNull().default(false),
    /** Only active members are visible. A deleted member's row is removed once their data is erased. */
    status: text('standing', { enum: ['active', 'suspended', 'deleted'] })
      .notNull()
      .default('active'),
    moderatorScopes: text('moderator_scopes').array().notNull().default(sql`'{}'`),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    uniqueIndex('users_alias_key').on(sql`lower(${table.alias})`),
    uniqueIndex('users_email_key').on(sql`lower(${table.email})`),
    index('users_by_alias').on(sortedAlias(table.alias), table.id),
    index('users_by_name').using('gin', nameWords(table.name)),
  ],
);

/** A member as the API shows them. `name` and the last two are null for a viewer who may not see them. */
export type UserRow = Pick<
  typeof users.$inferSelect,
  'id' | 'alias' | 'bio' | 'isPrivate' | 'followerCount' | 'hasPhoto' | 'name'
> & { email: string | null; isEmailVerified: boolean | null };

export const userReference = (name: string) =>
  reference(name)
    .notNull()
    .references(() => users.id, { onDelete: 'cascade' });

export const tokens = pgTable(
  'tokens',
  {
    hash: text('hash').primaryKey(),
    userId: userReference('user_id'),
    lastUsedAt: instant('last_used_at').notNull().default(currentInstant),
    /** Both are null for a token of the first release. */
    createdAt: instant('created_at'),
    userAgent: text('user_agent'),
  },
  (table) => [index('tokens_by_user').on(table.userId, table.lastUsedAt)],
);

export const follows = pgTable(
  'follows',
  {
    followerId: userReference('follower_id'),
    followeeId: userReference('followee_id'),
    /** False while the follow is only a request. */
    accepted: boolean('accepted').notNull(),
    /** When the follow was accepted, or until then, when it was requested. */
    since: instant('since').notNull().default(currentInstant),
    muted: boolean('muted').notNull().default(false),
    notifyOfPosts: boolean('notify_of_posts').notNull().default(false),
    showReposts: boolean('show_reposts').notNull().default(true),
    /** The version of the three settings above, for optimistic locking. */
    version: integer('version').notNull().default(1),
    /** Whether the follower's inbox has the posts from before the follow. */
    backfilled: boolean('backfilled').notNull().default(false),
  },
  (table) => [
    primaryKey({ columns: [table.followerId, table.followeeId] }),
    index('follows_by_followee').on(table.followeeId, table.accepted, table.since, table.followerId),
    index('follows_by_follower').on(table.followerId, table.accepted, table.since, table.followeeId),
    index('follows_notified').on(table.followeeId).where(sql`${table.notifyOfPosts}`),
    check('follows_not_self', sql`${table.followerId} <> ${table.followeeId}`),
  ],
);

export const blocks = pgTable(
  'blocks',
  {
    blockerId: userReference('blocker_id'),
    blockedId: userReference('blocked_id'),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    primaryKey({ columns: [table.blockerId, table.blockedId] }),
    index('blocks_by_blocker').on(table.blockerId, table.createdAt, table.blockedId),
    index('blocks_by_blocked').on(table.blockedId),
    check('blocks_not_self', sql`${table.blockerId} <> ${table.blockedId}`),
  ],
);

const ACTIONS = ['APPROVE', 'REJECT', 'REMOVE_LIKE', 'SUSPEND', 'REINSTATE'] as const;

/** The audit log. It has no foreign keys, so entries stay after their content or member is deleted. */
export const decisions = pgTable(
  'moderation_decisions',
  {
    id: serialId(),
    action: text('action', { enum: ACTIONS }).notNull(),
    /** The id in its API form, such as pub_2100. */
    subjectId: text('subject_id').notNull(),
    memberId: reference('member_id').notNull(),
    /** Null for an automatic decision. */
    moderatorId: reference('moderator_id'),
    reason: text('reason').notNull(),
    decidedAt: instant('decided_at').notNull().default(currentInstant),
  },
  (table) => [
    index('moderation_decisions_by_age').on(table.decidedAt, table.id),
    index('moderation_decisions_by_member').on(table.memberId, table.id),
  ],
);
