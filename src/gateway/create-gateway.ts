import type { GraphQLSchema } from 'graphql';
import type { z } from 'zod';
import { adminRoutes } from '../control-plane/admin/routes.ts';
import { gatewayJobs } from '../control-plane/jobs.ts';
import { healthRoutes } from '../control-plane/monitoring/health.ts';
import { openResources } from '../control-plane/resources.ts';
import { selfServiceRoutes } from '../control-plane/self-service/routes.ts';
import { usageRoutes } from '../control-plane/usage/routes.ts';
import { allFree } from '../http/exchange.ts';
import { type Listener, listen } from '../http/listener.ts';
import { createRouter, type RequestHandler } from '../http/router.ts';
import { startTracing } from '../http/tracing/start-tracing.ts';
import { Worker } from '../platform/jobs/worker.ts';
import { generatedAdminToken, saveAdminUrl } from '../platform/local-admin.ts';
import { assertKnownOptions, combined } from './check-options.ts';
import { createApi } from './graphql/api.ts';
import { resourceRoutes } from './http/resource-routes.ts';
import { createAdmissions } from './intercept/admissions.ts';
import { assertModeFits } from './intercept/interceptor.ts';
import type { Application, ApplicationServices, GatewayOptions } from './options.ts';
import { pageRoutes } from './pages/public-pages.ts';
import { graphqlRoutes } from './pages/routes.ts';
import { startServices } from './services.ts';
import { graphqlSockets, type Sockets } from './subscriptions/sockets.ts';

/** A gateway that is listening. */
export interface Gateway<Sections extends z.ZodRawShape = z.ZodRawShape> {
  /** Such as `http://127.0.0.1:4000`. The API is at `/graphql`. */
  readonly url: string;
  /** The same as `url`, unless `ADMIN_PORT` is set. */
  readonly adminUrl: string;
  readonly services: ApplicationServices<Sections>;
  /** Serves another schema from now on. If the policy does not fit it, this rejects and nothing changes. */
  setSchema(schema: GraphQLSchema): Promise<void>;
  /** False from a start with `PENDING_SCHEMA` until the first `setSchema`. */
  hasSchema(): boolean;
  /** Reads the policy file and the manifests again. What is invalid is logged, and stays as it was. */
  reload(): Promise<void>;
  /** Answers the requests under way, writes the ledger and closes the stores. */
  stop(): Promise<void>;
}

/** Serves a schema behind the meter, with keys, the ledger, persisted queries, GraphiQL, `/usage` and `/metrics`. */
export async function createGateway<User = unknown, Sections extends z.ZodRawShape = z.ZodRawShape>(
  options: GatewayOptions<User, Sections>,
): Promise<Gateway<Sections>> {
  assertKnownOptions(options);
  const resources = await openResources(options);
  // biome-ignore lint/style/noProcessEnv: It is this option's default.
  const services = startServices(resources, await startTracing(options.env ?? process.env, resources.log));
  const { environment, policy, log } = services;
  const { host, port, adminPort, databaseUrl, dataDir } = environment;
  const listeners: Listener[] = [];
  let application: Application<User> = options;
  let sockets: Sockets | undefined;
  let worker: Worker | undefined;
  let disposeApi: (() => unknown) | undefined;
  let stopWatching: (() => Promise<void>) | undefined;
  let stopped: Promise<void> | undefined;

  async function serve(router: RequestHandler, port: number, upgrade?: Sockets['upgrade']): Promise<string> {
    const listener = await listen(router, {
      host,
      port,
      upgrade,
      ...policy.timeouts,
    });
    listeners.push(listener);
    return listener.url;
  }

  /** Sockets close first. Their clients then reconnect elsewhere, which they would not do after a "complete". */
  async function closeStreams(): Promise<void> {
    await sockets?.stop();
    await services.streams.stop();
  }

  async function stop(): Promise<void> {
    await Promise.all([
      ...listeners.map((listener) => listener.stop()),
      closeStreams(),
      worker?.stop(),
      stopWatching?.(),
    ]);
    try {
      await Promise.all([disposeApi?.(), application.onStop?.()]);
    } finally {
      await services.close();
    }
  }

  try {
    application = combined(options, await options.setup?.(resources));
    const adminToken =
      environment.adminToken ?? (databaseUrl ? undefined : await generatedAdminToken(dataDir));
    const api = await createApi({ ...options, ...application }, services);
    disposeApi = api.dispose;
    const interceptor = application.intercept?.(createAdmissions(api, services));
    assertModeFits(policy, interceptor);
    services.onPolicyChange((next) => assertModeFits(next.policy, interceptor));
    const admin = adminRoutes(services, api.currentSchema, adminToken, options.webhookEvents);
    const open = api.deprecations.announcing({
      ...selfServiceRoutes(api, services, options.webhookEvents),
      ...resourceRoutes(application.resources ?? {}, api),
      ...pageRoutes(application.pages ?? {}, api),
      ...allFree(api.deprecations.retiring(application.routes ?? {})),
      ...graphqlRoutes(api, services, application.graphiql),
      ...healthRoutes(services, api, options.needsDatabase),
      // With `ADMIN_PORT`, the admin token opens nothing on the public port.
      ...usageRoutes(api, services, adminPort === undefined ? adminToken : undefined),
    });
    api.deprecations.assertKnown(options.schema, Object.keys(open));

    // The first batch names this instance's journal, so that others can find it after a crash.
    await services.ledger.flush();
    if (!interceptor && options.subscriptions !== false && options.schema.getSubscriptionType())
      sockets = graphqlSockets(api, services);
    const routes = adminPort === undefined ? { ...open, ...admin } : open;
    const url = await serve(
      createRouter(routes, services, api.meter.allowance, api.endpoint.serveOtherPath, interceptor),
      port,
      (interceptor ?? sockets)?.upgrade,
    );
    application.onListening?.(url);
    const adminUrl =
      adminPort === undefined
        ? url
        : await serve(
            createRouter(
              { ...admin, ...usageRoutes(api, services, adminToken) },
              services,
              api.meter.allowance,
            ),
            adminPort,
          );
    if (!databaseUrl) await saveAdminUrl(dataDir, adminUrl);
    if (options.worker !== false)
      worker = new Worker(services, [...gatewayJobs(services), ...(application.jobs ?? [])], log);

    stopWatching = services.reloads.watch();
    const { setSchema, hasSchema, reload } = api;
    return {
      url,
      adminUrl,
      services,
      setSchema,
      hasSchema,
      reload,
      stop: () => (stopped ??= stop()),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
