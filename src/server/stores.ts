import type { Redis } from 'ioredis';
import { type BudgetStore, memoryStore, redisStore } from '../cost-limit/index.ts';
import { type AutomaticStore, memoryDocuments, redisDocuments } from '../persisted/automatic-store.ts';
import type { Database } from '../platform/database/database.ts';

/** Where an instance keeps what it shares with the others. */
export interface Stores {
  readonly db: Database;
  readonly redis: Redis | undefined;
  readonly budgets: BudgetStore;
  readonly documents: AutomaticStore;
}

export function storesOn(db: Database, redis: Redis | undefined): Stores {
  return redis
    ? { db, redis, budgets: redisStore(redis), documents: redisDocuments(redis) }
    : { db, redis, budgets: memoryStore(), documents: memoryDocuments() };
}
