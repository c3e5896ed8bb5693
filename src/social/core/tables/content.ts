import { getTableColumns, sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  customType,
  index,
  integer,
  pgEnum,
  pgTable,
  primaryKey,
  smallint,
  text,
} from 'drizzle-orm/pg-core';
import { currentInstant, instant, reference, serialId } from '../../../platform/database/sql.ts';
import { userReference } from './people.ts';

/** A `draft` waits for its photo, `screening` for the classifier, and `queued` for a moderator. */
const STATUSES = ['draft', 'screening', 'queued', 'rejected', 'published'] as const;
export type Status = (typeof STATUSES)[number];

/** The moderation columns of both posts and comments. */
const moderationColumns = () => ({
  status: text('status', { enum: STATUSES }).notNull().default('published'),
  /** Rises with each edit, so that a verdict on an older text is dropped. */
  revision: integer('revision').notNull().default(0),
  wasPublished: boolean('was_published').notNull().default(true),
  /** A moderator has rejected it, so only a moderator can publish it. */
  isTakenDown: boolean('is_taken_down').notNull().default(false),
  hasAppealed: boolean('has_appealed').notNull().default(false),
  rejectionReason: text('rejection_reason'),
});

export const NOT_YET_SCREENED = { status: 'screening', wasPublished: false } as const;

/** Compared byte by byte, so that the order does not depend on the database's locale. */
const bytewiseText = customType<{ data: string }>({ dataType: () => 'text collate "C"' });

export const coffees = pgTable(
  'coffees',
  {
    /** The shop's id for the coffee, such as caf_001. */
    id: text('id').primaryKey(),
    name: text('name').notNull(),
    origin: text('origin'),
    shopUrl: text('shop_url').notNull(),
    /** The name without case or accents. */
    sortName: bytewiseText('sort_name').notNull(),
    /** The words of the name and origin, also without case or accents. */
    searchWords: text('search_words').notNull(),
  },
  (table) => [index('coffees_by_name').on(table.sortName, table.id)],
);

const tsvector = customType<{ data: string }>({ dataType: () => 'tsvector' });

export const brewMethod = pgEnum('brew_method', [
  'ESPRESSO',
  'V60',
  'CHEMEX',
  'AEROPRESS',
  'FRENCH_PRESS',
  'MOKA',
  'COLD_BREW',
  'OTHER',
]);

export type BrewMethod = (typeof brewMethod.enumValues)[number];

/** How a post reaches timelines. Unless it is `copied` to inboxes, it is merged in at read time. */
export const delivery = pgEnum('delivery', ['pending', 'copied', 'merged']);

export const posts = pgTable(
  'posts',
  {
    id: serialId(),
    authorId: userReference('author_id'),
    body: text('body').notNull(),
    variety: text('variety'),
    origin: text('origin'),
    brewMethod: brewMethod('brew_method'),
    score: smallint('score'),
    coffeeId: text('coffee_id').references(() => coffees.id),
    search: tsvector('search').notNull(),
    likeCount: integer('like_count').notNull().default(0),
    commentCount: integer('comment_count').notNull().default(0),
    repostCount: integer('repost_count').notNull().default(0),
    publishedAt: instant('published_at').notNull().default(currentInstant),
    editedAt: instant('edited_at'),
    hasPhoto: boolean('has_photo').notNull().default(false),
    ...moderationColumns(),
    delivery: delivery('delivery').notNull().default('merged'),
  },
  (table) => [
    index('posts_by_time').on(table.publishedAt, table.id),
    index('posts_by_author').on(table.authorId, table.publishedAt, table.id),
    index('posts_not_copied')
      .on(table.authorId, table.publishedAt, table.id)
      .where(sql`${table.delivery} <> 'copied'`),
    index('posts_with_photo').on(table.authorId, table.publishedAt, table.id).where(sql`${table.hasPhoto}`),
    index('posts_by_coffee').on(table.coffeeId, table.publishedAt, table.id),
    index('posts_by_word').using('gin', table.search),
  ],
);

const { search: _, delivery: __, revision, wasPublished, isTakenDown, ...shown } = getTableColumns(posts);

/** The columns that readers are shown. Drizzle takes time over each one of each row. */
export const postColumns = shown;

export type PostRow = Pick<typeof posts.$inferSelect, keyof typeof postColumns>;

export const postReference = (name: string) =>
  reference(name)
    .notNull()
    .references(() => posts.id, { onDelete: 'cascade' });

export const comments = pgTable(
  'comments',
  {
    id: serialId(),
    postId: postReference('post_id'),
    authorId: userReference('author_id'),
    body: text('body').notNull(),
    ...moderationColumns(),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    index('comments_by_post').on(table.postId, table.createdAt, table.id),
    index('comments_by_author').on(table.authorId, table.id),
  ],
);

export const likes = pgTable(
  'likes',
  {
    userId: userReference('user_id'),
    postId: postReference('post_id'),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    primaryKey({ columns: [table.userId, table.postId] }),
    index('likes_by_post').on(table.postId, table.createdAt, table.userId),
  ],
);

export const reposts = pgTable(
  'reposts',
  {
    userId: userReference('user_id'),
    postId: postReference('post_id'),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    primaryKey({ columns: [table.userId, table.postId] }),
    index('reposts_by_user').on(table.userId, table.createdAt, table.postId),
    index('reposts_by_post').on(table.postId, table.createdAt, table.userId),
  ],
);

/** The latest change to each post that has been public. It has no foreign keys, so a removal outlasts its post. */
export const postChanges = pgTable(
  'post_changes',
  {
    /** The post's. */
    id: reference('post_id').primaryKey(),
    /** The place in the feed. Each change takes a new one, and they commit in this order. */
    position: bigint('position', { mode: 'number' }).notNull().unique().generatedByDefaultAsIdentity(),
    kind: text('kind', { enum: ['PUBLISHED', 'EDITED', 'REMOVED'] }).notNull(),
    /** Null once the post is removed, so that nothing of an erased member stays. */
    authorId: reference('author_id'),
    /** Copied from the post, to notice an edit. */
    editedAt: instant('edited_at'),
    changedAt: instant('changed_at').notNull().default(currentInstant),
  },
  (table) => [
    index('post_changes_by_author').on(table.authorId, table.id),
    index('post_changes_removals').on(table.changedAt).where(sql`${table.kind} = 'REMOVED'`),
  ],
);

/** One row: the position of the last removal that has been deleted for its age. */
export const postChangesHorizon = pgTable('post_changes_horizon', {
  position: bigint('position', { mode: 'number' }).primaryKey(),
});
