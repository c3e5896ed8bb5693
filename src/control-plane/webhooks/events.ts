import { and, arrayContains, desc, eq, isNull, lt, not, or, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { isAnyOf } from '../../platform/database/sql.ts';
import type { JobKind } from '../../platform/jobs/kinds.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import { clients } from '../clients/tables.ts';
import { deliveries, endpoints } from './tables.ts';

const attempt = z.object({
  deliveryId: z.int(),
  /** The attempts before this one. A job that finds another number is a stale one. */
  attempts: z.int(),
  /** When this round of attempts began, and how many of them have failed. */
  since: z.number(),
  failures: z.int(),
});
export type Attempt = z.output<typeof attempt>;

export const DELIVER: JobKind<Attempt> = {
  name: 'webhooks.deliver',
  lane: 'leased',
  payload: attempt,
  leaseSeconds: 30,
  // An endpoint that hangs must not hold up photos and mail.
  isBulk: true,
};

export interface WebhookEvent {
  readonly type: string;
  /** Sent as the event's `data`. `id` names what the event is about. */
  readonly data: { readonly id: string };
  /** An endpoint that has `scoreAbove` gets only events with a higher score. */
  readonly score?: number | null;
  /** The type of the event that this one takes back. Endpoints that got that one get this one, whatever its score. */
  readonly retracts?: string | undefined;
  /** The same, for the type of the event that this one brings up to date. */
  readonly amends?: string | undefined;
  /** An endpoint has been told of the subject if its last event has one of these types. By default, `retracts`, `amends` or `type`. */
  readonly toldBy?: readonly string[];
  /** Only endpoints that have been told of the subject, or only those with a score filter that have not. */
  readonly onlyFor?: 'told' | 'untold' | undefined;
}

/** Queues an event for partners' endpoints. Call it in the change's transaction, so that it is sent only if that commits. */
export async function queueWebhookEvent(
  tx: Database,
  jobs: Jobs,
  { type, data, score = null, retracts, amends, toldBy, onlyFor }: WebhookEvent,
): Promise<void> {
  const isAboveScore = score === null ? undefined : lt(endpoints.scoreAbove, score);
  const lastEvent = tx
    .select({ event: deliveries.event })
    .from(deliveries)
    .where(and(eq(deliveries.subjectId, data.id), eq(deliveries.endpointId, endpoints.id)))
    .orderBy(desc(deliveries.id))
    .limit(1);
  const earlier = retracts ?? amends;
  const wasTold = isAnyOf(lastEvent, toldBy ?? [earlier ?? type]);
  const isWanted = or(isNull(endpoints.scoreAbove), isAboveScore, earlier ? wasTold : undefined);
  const isNewlyWanted = and(isAboveScore ?? sql`false`, sql`(${wasTold}) is not true`);
  const audiences = { all: isWanted, told: wasTold, untold: isNewlyWanted };
  const wanting = await tx
    .select({ endpointId: endpoints.id })
    .from(endpoints)
    .innerJoin(clients, eq(clients.id, endpoints.clientId))
    .where(
      and(
        eq(endpoints.isEnabled, true),
        not(clients.suspended),
        arrayContains(endpoints.events, [type]),
        audiences[onlyFor ?? 'all'],
      ),
    );
  if (wanting.length === 0) return;
  const body = JSON.stringify({ type, timestamp: new Date(), data });
  const rows = wanting.map(({ endpointId }) => ({ endpointId, event: type, subjectId: data.id, body }));
  for (const delivery of await tx.insert(deliveries).values(rows).returning())
    await startAttempts(tx, jobs, delivery);
}

export function startAttempts(
  tx: Database,
  jobs: Jobs,
  { id, attempts }: { id: number; attempts: number },
): Promise<void> {
  return jobs.enqueue(tx, DELIVER, { deliveryId: id, attempts, since: Date.now(), failures: 0 });
}
