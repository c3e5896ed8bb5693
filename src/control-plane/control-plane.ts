import type { ExecutionResult } from 'graphql';
import {
  type Meter,
  meterLoggerOf,
  type QuotaWarning,
  type Quote,
  type Receipt,
} from '../cost-limit/index.ts';
import { Addresses } from '../http/address.ts';
import type { Routes } from '../http/exchange.ts';
import { type Listener, type ListenOptions, listen } from '../http/listener.ts';
import type { RequestLog } from '../http/request-log.ts';
import { createRouter, type RouterOptions, type RouteTable } from '../http/router.ts';
import type { JobHandler } from '../platform/jobs/kinds.ts';
import { Worker } from '../platform/jobs/worker.ts';
import { generatedAdminToken, saveAdminUrl } from '../platform/local-admin.ts';
import { adminRoutes } from './admin/routes.ts';
import type { IdentifyOrRefuse } from './clients/identify.ts';
import type { GatewayClient } from './clients/payers.ts';
import { DeprecatedUses } from './deprecations/uses.ts';
import { Ledger } from './ledger/ledger.ts';
import { unnamedOperationOf } from './ledger/unnamed-operations.ts';
import { createMetrics } from './monitoring/metrics.ts';
import { logReceipt, useOf } from './monitoring/receipts.ts';
import type { Policy } from './policy/policy.ts';
import type { Resources } from './resources.ts';
import { selfServiceRoutes } from './self-service/routes.ts';
import type { PricedServer } from './traffic/prices-in-force.ts';
import { TrafficRecorder } from './traffic/recorder.ts';
import { usagePage } from './usage/page.ts';
import { usageRoutes } from './usage/routes.ts';

export type ControlPlane = ReturnType<typeof startControlPlane>;

/** A gateway, a proxy, or a server that has the plugin. */
export interface MeteredServer extends PricedServer {
  readonly queue: Pick<Meter['queue'], 'limit' | 'waiting'>;
  mode(): Policy['mode'];
  openStreams(): number;
}

/** What the control plane's routes ask of whatever serves them. */
export interface RouteParts {
  readonly identifyOrRefuse: IdentifyOrRefuse;
  readonly webhookEvents: readonly string[];
  readonly meter: Pick<Meter, 'readBudgets'>;
}

/**
 * Starts what outlives a request: the ledger, the recorded traffic and the metrics, with the routes that show them.
 * It closes `resources` when it closes.
 */
export function startControlPlane(resources: Resources) {
  const { environment, db, redis, jobs, directory, reloads, log } = resources;
  const { host, databaseUrl, dataDir, metricsToken } = environment;
  const policy = () => resources.policy;
  const servers: MeteredServer[] = [];
  const schemas = () => servers.flatMap((server) => [...server.schemas()]);
  const openStreams = () => servers.reduce((total, server) => total + server.openStreams(), 0);
  const addresses = new Addresses(() => policy().trustedProxies, log);
  const ledger = new Ledger(db, log, redis?.journal);
  const traffic = new TrafficRecorder(db, log);
  const deprecatedUses = new DeprecatedUses(db, () => policy().deprecations);
  const metrics = createMetrics({
    db,
    redis,
    ledger,
    openStreams,
    queues: () => servers.map(({ queue }) => queue),
    isPolicyRejected: () => reloads.isRejected,
  });
  const listeners: Listener[] = [];
  let isClosed = false;
  let worker: Worker | undefined;
  let stopWatching: (() => Promise<void>) | undefined;

  return {
    servers,
    schemas,
    openStreams,
    addresses,
    ledger,
    traffic,
    deprecatedUses,
    metrics,

    /** What every server's meter shares. */
    meterOptions: {
      store: resources.budgets,
      breaker: redis?.breaker,
      logger: meterLoggerOf(log),
      /** The log names the client. The metric does not, because clients are unbounded. */
      onQuotaWarning(warning: QuotaWarning): void {
        const plan = 'name' in warning.plan ? String(warning.plan.name) : '';
        metrics.countQuotaWarning(plan, warning.quota);
        log.warn({ ...warning, plan }, 'A client has used 80% of a quota');
      },
    },

    /** Enters a request in the ledger, the metrics, the recorded traffic and its line in the log. */
    record(
      receipt: Receipt<GatewayClient>,
      request: { readonly log: RequestLog; readonly isUpload?: boolean },
      quote: Quote | undefined,
      result: ExecutionResult,
    ): void {
      const unnamed = quote && !receipt.operationName ? unnamedOperationOf(quote) : undefined;
      const operationName = unnamed?.label ?? receipt.operationName;
      const use = useOf(receipt, operationName);
      ledger.record(use, unnamed);
      metrics.countReceipt(receipt, receipt.client.payers[0].plan.name, use.outcome);
      logReceipt(request.log, receipt, operationName, result);
      if (policy().recordTraffic)
        traffic.record(receipt, quote, result, { operationName, isUpload: request.isUpload });
    },

    async routes(parts: RouteParts): Promise<{ forClients: Routes; forOperators: Routes }> {
      const { identifyOrRefuse, meter, webhookEvents } = parts;
      const adminToken =
        environment.adminToken ?? (databaseUrl ? undefined : await generatedAdminToken(dataDir));
      // A plugin's own options may set the mode.
      const inForce = () => ({ ...policy(), mode: servers[0]?.mode() ?? policy().mode });
      const usage = (token?: string) =>
        usageRoutes({ db, directory, policy: inForce }, { meter, ledger, traffic }, identifyOrRefuse, token);
      const adminContext = { db, directory, ledger, traffic, jobs, deprecatedUses, schemas, servers, log };
      return {
        forClients: {
          ...selfServiceRoutes(
            { db, jobs, keys: directory.keys, policy, log },
            identifyOrRefuse,
            webhookEvents,
          ),
          ...usage(),
          ...usagePage(resources),
        },
        forOperators: {
          ...adminRoutes(adminContext, metrics.registry, { adminToken, metricsToken }, webhookEvents),
          ...usage(adminToken),
          ...usagePage(resources),
        },
      };
    },

    /** Serves routes on a port, and resolves with their URL. */
    async listen(
      table: RouteTable,
      options: Pick<ListenOptions, 'port' | 'upgrade'> & Pick<RouterOptions, 'allowance' | 'tracing'>,
    ): Promise<string> {
      const { port, upgrade, allowance, tracing } = options;
      const { timeouts } = policy();
      const router = createRouter(table, {
        log,
        tracing,
        addresses,
        timeouts,
        allowance,
        corsOrigins: () => policy().corsOrigins,
        onResponse: metrics.countResponse,
      });
      // The first batch names this instance's journal, so that others can find it after a crash.
      await ledger.flush();
      const listener = await listen(router, { host, port, upgrade, log, ...timeouts });
      listeners.push(listener);
      return listener.url;
    },

    /** The last step of a start. With no `handlers`, jobs are left to another process. */
    async run(adminUrl: string, handlers: readonly JobHandler[] | undefined): Promise<void> {
      if (!databaseUrl) await saveAdminUrl(dataDir, adminUrl);
      worker = handlers && new Worker(resources, handlers, log);
      stopWatching = reloads.watch();
    },

    /** Resolves when the requests and the jobs under way have ended. */
    drain: () => Promise.all([...listeners.map((each) => each.stop()), worker?.stop(), stopWatching?.()]),

    flush: () => Promise.all(isClosed ? [] : [ledger.flush(), traffic.flush()]),

    async close(): Promise<void> {
      isClosed = true;
      await Promise.all([ledger.close(), traffic.close()]);
      await resources.close();
    },
  };
}
