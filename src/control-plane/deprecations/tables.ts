import { primaryKey, text } from 'drizzle-orm/pg-core';
import { gatewayTable, instant } from '../../platform/database/sql.ts';

export const deprecatedUses = gatewayTable(
  'deprecated_uses',
  {
    /** A field or a route. */
    name: text('name').notNull(),
    clientId: text('client_id').notNull(),
    lastUsedAt: instant('last_used_at').notNull(),
  },
  (table) => [primaryKey({ columns: [table.name, table.clientId] })],
);
