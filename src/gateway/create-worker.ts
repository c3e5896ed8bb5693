import type { z } from 'zod';
import { gatewayJobs } from '../control-plane/jobs.ts';
import { openResources } from '../control-plane/resources.ts';
import { Worker } from '../platform/jobs/worker.ts';
import type { Application, ApplicationServices, ProcessOptions } from './options.ts';

interface WorkerOptions<Sections extends z.ZodRawShape> extends ProcessOptions<Sections> {
  readonly setup?: (services: ApplicationServices<Sections>) => Promise<Pick<Application, 'jobs' | 'onStop'>>;
}

/** Runs the background jobs of gateways that were created with `worker: false`. It serves no requests. */
export async function createWorker<Sections extends z.ZodRawShape>(options: WorkerOptions<Sections> = {}) {
  const resources = await openResources(options);
  try {
    const { jobs = [], onStop } = (await options.setup?.(resources)) ?? {};
    const worker = new Worker(resources, [...gatewayJobs(resources), ...jobs], resources.log);
    return {
      log: resources.log,
      /** Waits for the jobs under way, and closes the stores. */
      stop: () => worker.stop().then(onStop).finally(resources.close),
    };
  } catch (error) {
    await resources.close();
    throw error;
  }
}
