import { sql } from 'drizzle-orm';
import { boolean, check, index, pgTable, primaryKey } from 'drizzle-orm/pg-core';
import { currentInstant, instant } from '../../platform/database/sql.ts';
import { userReference } from '../users/tables.ts';

export const follows = pgTable(
  'follows',
  {
    followerId: userReference('follower_id'),
    followeeId: userReference('followee_id'),
    /** False while it is a request. */
    accepted: boolean('accepted').notNull(),
    /** When it was requested, and then when it was accepted. */
    since: instant('since').notNull().default(currentInstant),
  },
  (table) => [
    primaryKey({ columns: [table.followerId, table.followeeId] }),
    index('follows_by_followee').on(table.followeeId, table.accepted, table.since, table.followerId),
    index('follows_by_follower').on(table.followerId, table.accepted, table.since, table.followeeId),
    check('follows_not_self', sql`${table.followerId} <> ${table.followeeId}`),
  ],
);
