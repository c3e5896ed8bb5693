import { Claims } from '../idempotency/claims.ts';
import { DeprecatedUses } from '../partners/deprecations/uses.ts';
import { Directory } from '../partners/directory.ts';
import { Ledger } from '../partners/ledger/ledger.ts';
import { Plans } from '../partners/plans.ts';
import { memoryDocuments, redisDocuments } from '../persisted/automatic-store.ts';
import { TrustedDocuments } from '../persisted/trusted.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import { Deprecations } from './deprecations.ts';
import { OpenStreams } from './live/open-streams.ts';
import { createMetrics } from './metrics.ts';
import { EventLoopWatch } from './overload.ts';
import type { Stores } from './stores.ts';

export type Services = ReturnType<typeof startServices>;

/** What every gateway runs beside its API. */
export function startServices({ db, redis }: Stores, policy: Policy, log: Logger) {
  const ledger = new Ledger(db, log);
  const claims = new Claims(db, log);
  const eventLoop = new EventLoopWatch(policy.overload.maxEventLoopLagMs);
  const streams = new OpenStreams();
  const deprecatedUses = new DeprecatedUses(db, policy.deprecations);

  return {
    ledger,
    claims,
    eventLoop,
    streams,
    deprecatedUses,
    deprecations: new Deprecations(deprecatedUses),
    directory: new Directory(db, new Plans(policy.plans)),
    metrics: createMetrics({ db, redis }, ledger, streams),
    trusted: new TrustedDocuments(policy.persisted.manifests, log),
    automatic: redis ? redisDocuments(redis.runScript) : memoryDocuments(),
    async stop() {
      eventLoop.stop();
      await ledger.close();
    },
  };
}
