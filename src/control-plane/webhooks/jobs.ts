import { and, eq, lt, sql } from 'drizzle-orm';
import type { Dispatcher } from 'undici';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, deleteInBatches } from '../../platform/database/sql.ts';
import { inTransaction } from '../../platform/database/transaction.ts';
import { messageOf, rootCause } from '../../platform/errors.ts';
import { DAY, HOUR, handle, type JobHandler, periodic } from '../../platform/jobs/kinds.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import { retryAfterSeconds } from '../../platform/retry-after.ts';
import type { Policy } from '../policy/policy.ts';
import { type Attempt, DELIVER } from './events.ts';
import { type Delivery, deliveries, type Endpoint, endpoints } from './tables.ts';

/** Standard Webhooks recommends 15 to 30 seconds. It must end well within the job's lease. */
const TIMEOUT_MS = 15_000;
const GONE = 410;
/** Standard Webhooks reads these as a receiver under load. */
const OVERLOADED = [429, 502, 504];
const OVERLOADED_WAIT_SECONDS = 60;

interface Answer {
  /** A status, or why there was none. */
  readonly outcome: number | string;
  /** The least time before the next attempt. */
  readonly waitSeconds?: number;
}

export function webhookJobs(jobs: Jobs, { allowPrivateAddresses }: Policy['webhooks']): JobHandler[] {
  let agent: Dispatcher | undefined;

  /** A redirect is not followed. */
  async function post({ url, secret }: Endpoint, { messageId, body }: Delivery): Promise<Answer> {
    const [{ Agent, request }, { Webhook }, { publicOnlyAgent }] = await Promise.all([
      import('undici'),
      import('standardwebhooks'),
      import('./addresses.ts'),
    ]);
    agent ??= allowPrivateAddresses ? new Agent() : publicOnlyAgent();
    const now = new Date();
    const headers = {
      'content-type': 'application/json',
      'user-agent': 'cafesocial-gateway',
      'webhook-id': messageId,
      'webhook-timestamp': String(Math.floor(+now / 1000)),
      'webhook-signature': new Webhook(secret).sign(messageId, now, body),
    };
    try {
      const response = await request(url, {
        method: 'POST',
        headers,
        body,
        dispatcher: agent,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      await response.body.dump().catch(() => {});
      const outcome = response.statusCode;
      const unasked = OVERLOADED.includes(outcome) ? OVERLOADED_WAIT_SECONDS : 0;
      return { outcome, waitSeconds: retryAfterSeconds(response.headers['retry-after']) || unasked };
    } catch (error) {
      return { outcome: messageOf(rootCause(error)) };
    }
  }

  async function deliver(db: Database, attempt: Attempt): Promise<void> {
    const isCurrent = and(
      eq(deliveries.id, attempt.deliveryId),
      eq(deliveries.attempts, attempt.attempts),
      eq(deliveries.state, 'PENDING'),
    );
    const [found] = await db
      .select({ delivery: deliveries, endpoint: endpoints })
      .from(deliveries)
      .innerJoin(endpoints, eq(endpoints.id, deliveries.endpointId))
      .where(isCurrent);
    if (!found) return;
    const { delivery, endpoint } = found;
    const { outcome, waitSeconds = 0 }: Answer = endpoint.isEnabled
      ? await post(endpoint, delivery)
      : { outcome: 'The endpoint is disabled.' };
    const isDelivered = typeof outcome === 'number' && outcome >= 200 && outcome < 300;
    const isOver = outcome === GONE || !endpoint.isEnabled || Date.now() - attempt.since >= DAY * 1000;
    const state = isDelivered ? 'DELIVERED' : isOver ? 'FAILED' : 'PENDING';

    await inTransaction(db, async (tx) => {
      const attempts = attempt.attempts + 1;
      const logged = await tx
        .update(deliveries)
        .set({ state, attempts, lastOutcome: String(outcome), lastAttemptAt: currentInstant })
        .where(isCurrent)
        .returning();
      if (outcome === GONE)
        await tx.update(endpoints).set({ isEnabled: false }).where(eq(endpoints.id, endpoint.id));
      if (state !== 'PENDING' || logged.length === 0) return;
      const backoff = Math.min(5 * 2 ** attempt.failures, HOUR) * (0.75 + Math.random() / 2);
      const seconds = Math.max(backoff, waitSeconds * (1 + Math.random() / 4));
      await jobs.enqueue(
        tx,
        DELIVER,
        { ...attempt, attempts, failures: attempt.failures + 1 },
        { startAfter: new Date(Date.now() + seconds * 1000) },
      );
    });
  }

  return [
    handle(DELIVER, deliver),
    periodic('webhooks.expire', 'leased', HOUR, (db) =>
      deleteInBatches(db, deliveries, lt(deliveries.createdAt, sql`now() - interval '30 days'`)),
    ),
  ];
}
