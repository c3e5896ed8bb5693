import type { z } from 'zod';
import { openResources, type ProcessOptions } from '../control-plane/resources.ts';
import { Worker } from '../platform/jobs/worker.ts';
import { assertKnownOptions, combined } from './check-options.ts';
import { DatabaseShares } from './database-shares.ts';
import type { Application, ApplicationServices, GatewayOptions } from './options.ts';
import { gatewayJobs, type RunningGateway, startGateway } from './start-gateway.ts';
import { yogaEndpoint } from './yoga/endpoint.ts';

export interface Gateway<Sections extends z.ZodRawShape = z.ZodRawShape> extends RunningGateway {
  readonly services: ApplicationServices<Sections>;
}

interface WorkerOptions<Sections extends z.ZodRawShape> extends ProcessOptions<Sections> {
  readonly setup?: (services: ApplicationServices<Sections>) => Promise<Pick<Application, 'jobs' | 'onStop'>>;
}

/** Serves a schema behind the meter, with keys, the ledger, persisted queries, GraphiQL, `/usage` and `/metrics`. */
export async function createGateway<User = unknown, Sections extends z.ZodRawShape = z.ZodRawShape>(
  options: GatewayOptions<User, Sections>,
): Promise<Gateway<Sections>> {
  assertKnownOptions(options);
  const [services, application] = await setUp(options, async (given) =>
    combined(options, await options.setup?.(given)),
  );
  const all = { ...options, ...application };
  return { ...(await startGateway(services, all, (parts) => yogaEndpoint(all, services, parts))), services };
}

/** Runs the background jobs of gateways that were created with `worker: false`. It serves no requests. */
export async function createWorker<Sections extends z.ZodRawShape>(options: WorkerOptions<Sections> = {}) {
  const [services, { jobs = [], onStop } = {}] = await setUp(options, async (given) =>
    options.setup?.(given),
  );
  const worker = new Worker(services, [...gatewayJobs(services), ...jobs], services.log);
  return {
    log: services.log,
    /** Waits for the jobs under way, and closes the stores. */
    stop: () => worker.stop().then(onStop).finally(services.close),
  };
}

/** Opens the stores, and closes them again if `setup` fails. */
async function setUp<Sections extends z.ZodRawShape, Result>(
  options: ProcessOptions<Sections>,
  setup: (services: ApplicationServices<Sections>) => Promise<Result>,
) {
  const resources = await openResources(options);
  const services = Object.assign(resources, {
    databaseShares: new DatabaseShares(resources.policy.overload),
  });
  try {
    return [services, await setup(services)] as const;
  } catch (error) {
    await services.close();
    throw error;
  }
}
