import { Claims } from '../idempotency/claims.ts';
import { Directory } from '../partners/directory.ts';
import { Ledger } from '../partners/ledger/ledger.ts';
import { Plans } from '../partners/plans.ts';
import { memoryDocuments, redisDocuments } from '../persisted/automatic-store.ts';
import { TrustedDocuments } from '../persisted/trusted.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import { repeat } from '../platform/repeat.ts';
import { createMetrics } from './metrics.ts';
import { EventLoopWatch } from './overload.ts';
import type { Stores } from './stores.ts';

const CLEAN_UP_EVERY_MS = 60_000;

export type Services = ReturnType<typeof startServices>;

/** What every gateway runs beside its API. */
export function startServices({ db, redis }: Stores, policy: Policy, log: Logger) {
  const ledger = new Ledger(db, log);
  const claims = new Claims(db, log);
  const eventLoop = new EventLoopWatch(policy.overload.maxEventLoopLagMs);
  const stopCleaningUp = repeat(CLEAN_UP_EVERY_MS, async () => {
    for (const store of [ledger, claims]) {
      await store
        .deleteExpired()
        .catch((error: unknown) => log.error({ err: error }, 'Cannot delete expired rows'));
    }
  });

  return {
    ledger,
    claims,
    eventLoop,
    directory: new Directory(db, new Plans(policy.plans)),
    metrics: createMetrics(redis, ledger),
    trusted: new TrustedDocuments(policy.persisted.manifests, log),
    automatic: redis ? redisDocuments(redis.runScript) : memoryDocuments(),
    async stop() {
      eventLoop.stop();
      await Promise.all([ledger.close(), stopCleaningUp()]);
    },
  };
}
