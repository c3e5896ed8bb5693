import { index, pgTable, text } from 'drizzle-orm/pg-core';
import { currentInstant, instant } from '../../platform/database/sql.ts';
import { userReference } from '../users/tables.ts';

export const tokens = pgTable(
  'tokens',
  {
    hash: text('hash').primaryKey(),
    userId: userReference('user_id'),
    lastUsedAt: instant('last_used_at').notNull().default(currentInstant),
  },
  (table) => [index('tokens_by_user').on(table.userId, table.lastUsedAt)],
);
