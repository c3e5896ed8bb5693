import { boolean, index, integer, text, uuid } from 'drizzle-orm/pg-core';
import { currentInstant, gatewayTable, instant, reference, serialId } from '../../platform/database/sql.ts';
import { clientReference } from '../clients/tables.ts';

export const DELIVERY_STATES = ['PENDING', 'DELIVERED', 'FAILED'] as const;

export const endpoints = gatewayTable('webhook_endpoints', {
  id: serialId(),
  clientId: clientReference(),
  url: text('url').notNull(),
  /** Not hashed, since each delivery is signed with it. */
  secret: text('secret').notNull(),
  events: text('events').array().notNull(),
  /** Only events that have a score above this. */
  scoreAbove: integer('score_above'),
  isEnabled: boolean('is_enabled').notNull().default(true),
});

export const deliveries = gatewayTable(
  'webhook_deliveries',
  {
    id: serialId(),
    /** The `webhook-id`, the same at every attempt. */
    messageId: uuid('message_id').notNull().defaultRandom(),
    endpointId: reference('endpoint_id')
      .notNull()
      .references(() => endpoints.id, { onDelete: 'cascade' }),
    event: text('event').notNull(),
    subjectId: text('subject_id').notNull(),
    body: text('body').notNull(),
    state: text('state', { enum: DELIVERY_STATES }).notNull().default('PENDING'),
    attempts: integer('attempts').notNull().default(0),
    /** A status, or why there was none. */
    lastOutcome: text('last_outcome'),
    lastAttemptAt: instant('last_attempt_at'),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    index('webhook_deliveries_by_endpoint').on(table.endpointId, table.id),
    index('webhook_deliveries_by_subject').on(table.subjectId, table.endpointId, table.id),
    index('webhook_deliveries_by_age').on(table.createdAt),
  ],
);

export type Endpoint = typeof endpoints.$inferSelect;
export type Delivery = typeof deliveries.$inferSelect;
