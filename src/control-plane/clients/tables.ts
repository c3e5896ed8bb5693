import { sql } from 'drizzle-orm';
import { bigint, boolean, index, jsonb, text } from 'drizzle-orm/pg-core';
import { currentInstant, gatewayTable, instant, reference, serialId } from '../../platform/database/sql.ts';
import type { PlanTerms } from '../policy/plans.ts';

export const partners = gatewayTable('partners', {
  id: serialId(),
  name: text('name').notNull(),
  plan: text('plan').notNull(),
  overrides: jsonb('overrides').$type<Partial<PlanTerms>>().notNull().default({}),
  suspended: boolean('suspended').notNull().default(false),
  createdAt: instant('created_at').notNull().default(currentInstant),
  /** Where OAuth may send a user back to. With none, the partner cannot use OAuth. */
  redirectUris: text('redirect_uris').array().notNull().default(sql`'{}'`),
  /** Whether its app gets OAuth tokens without a key, because it cannot keep one secret. */
  isPublicClient: boolean('is_public_client').notNull().default(false),
});

export const apiKeys = gatewayTable(
  'api_keys',
  {
    id: serialId(),
    partnerId: reference('partner_id')
      .notNull()
      .references(() => partners.id),
    hash: text('hash').notNull().unique(),
    label: text('label'),
    createdAt: instant('created_at').notNull().default(currentInstant),
    lastUsedAt: instant('last_used_at'),
    revokedAt: instant('revoked_at'),
    /** Null for a key that may do everything. */
    scope: text('scope', { enum: ['read'] }),
    expiresAt: instant('expires_at'),
  },
  (table) => [index('api_keys_by_partner').on(table.partnerId, table.id)],
);

/** What an operator has set for a client that is not a partner. A row is never deleted, so that its last change can be read. */
export const clientSettings = gatewayTable('client_settings', {
  clientId: text('client_id').primaryKey(),
  /** Null leaves the plan to the client's credential. */
  plan: text('plan'),
  overrides: jsonb('overrides').$type<Partial<PlanTerms>>().notNull().default({}),
  suspended: boolean('suspended').notNull().default(false),
  /** It rises in the order in which changes commit. */
  revision: bigint('revision', { mode: 'number' }).notNull().unique(),
});

export type Partner = typeof partners.$inferSelect;
export type ApiKey = typeof apiKeys.$inferSelect;
