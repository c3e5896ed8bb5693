import { LRUCache } from 'lru-cache';
import { holds, msUntilFull, refilled, withPointsAdded } from './bucket.ts';
import type { Bucket, BudgetStore, Level } from './store.ts';

export interface MemoryStoreOptions {
  /** Past this many, the least recently used bucket is forgotten, and so full again. */
  readonly maxBuckets?: number;
  readonly clock?: () => number;
}

/** Budgets for one process. */
export function memoryStore({
  maxBuckets = 100_000,
  clock = Date.now,
}: MemoryStoreOptions = {}): BudgetStore {
  const buckets = new LRUCache<string, { points: number; refillsFrom: number; fullAt: number }>({
    max: maxBuckets,
  });

  function read(bucket: Bucket): Level {
    const now = clock();
    const stored = buckets.get(bucket.id);
    if (stored && stored.fullAt > now) return refilled(bucket, stored, now);
    buckets.delete(bucket.id);
    return refilled(bucket, undefined, now);
  }

  function write(bucket: Bucket, level: Level): Level {
    const { points, refillsFrom, now } = level;
    const fullAt = Math.max(refillsFrom, now + msUntilFull(bucket, level));
    if (fullAt > now) buckets.set(bucket.id, { points, refillsFrom, fullAt });
    else buckets.delete(bucket.id);
    return level;
  }

  return {
    async reserve(bucket, points) {
      const level = read(bucket);
      const granted = holds(level, points);
      return { granted, level: granted ? write(bucket, withPointsAdded(bucket, level, -points)) : level };
    },
    async refund(bucket, points) {
      write(bucket, withPointsAdded(bucket, read(bucket), points));
    },
  };
}
