import { randomBytes } from 'node:crypto';
import { and, desc, eq, gt, lt } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { onlyRow } from '../../platform/database/sql.ts';
import { inTransaction } from '../../platform/database/transaction.ts';
import { badInput, fieldError } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import type { Page } from '../clients/ids.ts';
import { lockClient } from '../clients/tables.ts';
import { startAttempts } from './events.ts';
import { type Delivery, deliveries, type Endpoint, endpoints } from './tables.ts';

const MAX_PER_PARTNER = 10;

const newEndpoint = z.object({
  url: z
    .url({ protocol: /^https?$/, abort: true, error: 'must be an http:// or https:// URL' })
    .max(2000)
    .transform((url) => new URL(url))
    .refine(
      ({ username, password }) => !username && !password,
      'cannot hold a password. Verify the signature instead',
    )
    .transform(String),
  events: z.array(z.string()),
  scoreAbove: z.int().min(0, 'must be from 0 to 99').max(99, 'must be from 0 to 99').nullish(),
});

/** An application that declares no event types may share its database with one that does, so it takes any. */
export function createEndpoint(
  db: Database,
  clientId: string,
  input: unknown,
  eventTypes: readonly string[],
): Promise<Endpoint> {
  const row = {
    ...parseInput(newEndpoint, input),
    clientId,
    secret: `whsec_${randomBytes(32).toString('base64')}`,
  };
  if (
    eventTypes.length > 0 &&
    !(row.events.length > 0 && row.events.every((event) => eventTypes.includes(event)))
  )
    throw badInput('events', `must be some of ${eventTypes.join(', ')}`);
  return db.transaction(async (tx) => {
    await lockClient(tx, clientId);
    if ((await tx.$count(endpoints, eq(endpoints.clientId, clientId))) >= MAX_PER_PARTNER) {
      throw fieldError('CONFLICT', `A partner may have ${MAX_PER_PARTNER} endpoints. Delete one first.`);
    }
    return onlyRow(await tx.insert(endpoints).values(row).returning());
  });
}

export async function setEndpointEnabled(db: Database, id: number, isEnabled: boolean): Promise<Endpoint> {
  return found(
    await db.update(endpoints).set({ isEnabled }).where(eq(endpoints.id, id)).returning(),
    'endpoint',
  );
}

export async function deleteEndpoint(db: Database, id: number): Promise<Endpoint> {
  return found(await db.delete(endpoints).where(eq(endpoints.id, id)).returning(), 'endpoint');
}

/** With `ownerId`, another client's delivery looks like one that does not exist. */
export function resend(db: Database, jobs: Jobs, id: number, ownerId?: string): Promise<Delivery> {
  return inTransaction(db, async (tx) => {
    const isOwned = ownerId === undefined ? undefined : eq(endpoints.clientId, ownerId);
    const targets = await tx
      .select({ isEnabled: endpoints.isEnabled })
      .from(deliveries)
      .innerJoin(endpoints, eq(endpoints.id, deliveries.endpointId))
      .where(and(eq(deliveries.id, id), isOwned));
    if (!found(targets, 'delivery').isEnabled)
      throw fieldError('CONFLICT', 'Its endpoint is disabled. Enable it first.');
    const pending = await tx
      .update(deliveries)
      .set({ state: 'PENDING' })
      .where(eq(deliveries.id, id))
      .returning();
    const delivery = found(pending, 'delivery');
    await startAttempts(tx, jobs, delivery);
    return delivery;
  });
}

export function listEndpoints(db: Database, { first, afterId }: Page): Promise<Endpoint[]> {
  return db.select().from(endpoints).where(gt(endpoints.id, afterId)).orderBy(endpoints.id).limit(first);
}

export function endpointsOf(db: Database, clientId: string): Promise<Endpoint[]> {
  return db.select().from(endpoints).where(eq(endpoints.clientId, clientId)).orderBy(endpoints.id);
}

/** Another partner's endpoint looks like one that does not exist. */
export async function assertOwnsEndpoint(db: Database, clientId: string, id: number): Promise<void> {
  const isOwn = and(eq(endpoints.id, id), eq(endpoints.clientId, clientId));
  found(await db.select().from(endpoints).where(isOwn), 'endpoint');
}

/** Newest first. */
export function listDeliveries(
  db: Database,
  endpointId: number,
  { first, afterId }: Page,
): Promise<Delivery[]> {
  const isListed = and(
    eq(deliveries.endpointId, endpointId),
    afterId ? lt(deliveries.id, afterId) : undefined,
  );
  return db.select().from(deliveries).where(isListed).orderBy(desc(deliveries.id)).limit(first);
}

function found<Row>([row]: Row[], noun: string): Row {
  if (row === undefined) throw fieldError('NOT_FOUND', `There is no such ${noun}.`);
  return row;
}
