import type { Redis } from 'ioredis';
import { type BudgetStore, memoryStore, redisStore } from '../cost-limit/index.ts';
import { type AutomaticStore, memoryDocuments, redisDocuments } from '../persisted/automatic-store.ts';
import type { Environment } from '../platform/config/environment.ts';
import type { DatabaseConnection } from '../platform/database/database.ts';
import { openDatabase } from '../platform/database/open.ts';
import type { Logger } from '../platform/log.ts';
import { connectRedis } from '../platform/redis.ts';

/** Where an instance keeps what it shares with the others. */
export interface Stores extends DatabaseConnection {
  readonly redis: Redis | undefined;
  readonly budgets: BudgetStore;
  readonly documents: AutomaticStore;
}

export async function openStores(environment: Environment, log: Logger): Promise<Stores> {
  const database = await openDatabase(environment);
  const redis = environment.redisUrl ? await connectRedis(environment.redisUrl, log) : undefined;
  return {
    ...database,
    redis,
    budgets: redis ? redisStore(redis) : memoryStore(),
    documents: redis ? redisDocuments(redis) : memoryDocuments(),
    async close() {
      // QUIT goes behind the last refunds.
      await redis?.quit().catch(() => redis.disconnect());
      await database.close();
    },
  };
}
