import type { Environment } from '../platform/config/environment.ts';
import type { Policy } from '../platform/config/policy.ts';
import { openDatabase } from '../platform/database/open.ts';
import type { Logger } from '../platform/log.ts';
import { connectRedis } from '../platform/redis.ts';
import { type DemoAccount, openDemo } from '../social/demo/account.ts';
import { listen } from './http/listener.ts';
import { createRouter } from './http/router.ts';
import { socialRoutes } from './social-routes.ts';
import { storesOn } from './stores.ts';

export interface GatewayOptions {
  readonly environment: Environment;
  readonly policy: Policy;
  readonly migrate: boolean;
  readonly log: Logger;
}

export interface Gateway {
  readonly url: string;
  /** Set on an embedded database that holds the demo data. */
  readonly demo: DemoAccount | undefined;
  loadTrustedDocuments(): Promise<void>;
  /** Answers the requests under way, then closes the stores. */
  stop(): Promise<void>;
}

export async function startGateway({ environment, policy, migrate, log }: GatewayOptions): Promise<Gateway> {
  const closers: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    for (const close of closers.splice(0).reverse()) await close();
  }

  try {
    const database = await openDatabase(environment);
    closers.push(database.close);
    if (migrate) await database.migrate();
    const demo = environment.databaseUrl ? undefined : await openDemo(database.db, environment.dataDir);

    const redis = environment.redisUrl ? await connectRedis(environment.redisUrl, log) : undefined;
    // QUIT goes behind the last refunds.
    closers.push(() => redis?.quit().catch(() => redis.disconnect()));

    const { routes, loadTrustedDocuments } = socialRoutes({
      policy,
      stores: storesOn(database.db, redis),
      demo,
      log,
    });
    await loadTrustedDocuments();

    const router = createRouter(routes, { corsOrigins: policy.corsOrigins, log });
    const listener = await listen(router, environment.host, environment.port);
    closers.push(listener.stop);
    return { url: listener.url, demo, loadTrustedDocuments, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
