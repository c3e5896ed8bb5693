import type { z } from 'zod';
import { DeprecatedUses } from '../control-plane/deprecations/uses.ts';
import { Ledger } from '../control-plane/ledger/ledger.ts';
import { createMetrics } from '../control-plane/monitoring/metrics.ts';
import { EventLoopWatch } from '../control-plane/monitoring/overload.ts';
import { fromPolicy } from '../control-plane/policy/from-policy.ts';
import type { Resources } from '../control-plane/resources.ts';
import { TrafficRecorder } from '../control-plane/traffic/recorder.ts';
import { type AddressReader, createAddressReader } from '../http/address.ts';
import type { Tracing } from '../http/tracing/request-span.ts';
import { OpenStreams } from './subscriptions/open-streams.ts';

export type Services<Sections extends z.ZodRawShape = z.ZodRawShape> = ReturnType<
  typeof startServices<Sections>
>;

/** Starts what a gateway that serves requests runs in the background. */
export function startServices<Sections extends z.ZodRawShape>(
  resources: Resources<Sections>,
  tracing: Tracing | undefined,
) {
  const { db, policy, log } = resources;
  const ledger = new Ledger(db, log, resources.redis?.journal);
  const traffic = new TrafficRecorder(db, log);
  const eventLoop = new EventLoopWatch(policy.overload.maxEventLoopLagMs);
  const streams = new OpenStreams();
  const addressReader = fromPolicy(resources, ({ trustedProxies }) =>
    createAddressReader(trustedProxies, log),
  );
  const addressOf: AddressReader = (req) => addressReader()(req);
  return {
    ...resources,
    // A spread copies only the values that the getters have now.
    get policy() {
      return resources.policy;
    },
    get sections() {
      return resources.sections;
    },
    ledger,
    traffic,
    eventLoop,
    streams,
    tracing,
    addressOf,
    deprecatedUses: new DeprecatedUses(db, () => resources.policy.deprecations),
    metrics: createMetrics(resources, ledger, streams),
    async close() {
      eventLoop.stop();
      await Promise.all([ledger.close(), traffic.close(), tracing?.stop()]);
      await resources.close();
    },
  };
}
