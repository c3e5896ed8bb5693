import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { memoryStore, redisStore } from '../../../src/cost-limit/index.ts';
import { FUTURE, onClock } from '../../support/clocked-redis.ts';
import { programs } from '../../support/programs.ts';
import { startRedis } from '../../support/redis.ts';

let redis;
beforeAll(async () => {
  redis = programs.redis && (await startRedis());
});
afterAll(() => redis?.stop());

const STORES = {
  memory: (clock) => memoryStore({ clock }),
  Redis: (clock) => redisStore(onClock(redis.client, clock)),
};

/** A bucket of its own in a new store, with a clock that the test moves. */
function bucketIn(kind, plan) {
  const it = { now: FUTURE, bucket: { id: randomUUID(), capacity: 100, refillPerSecond: 1, ...plan } };
  const store = STORES[kind](() => it.now);
  return Object.assign(it, {
    reserve: (points) => store.reserve(it.bucket, points),
    refund: (points) => store.refund(it.bucket, points),
    admits: async (points) => (await it.reserve(points)).granted,
    points: async () => (await it.reserve(0)).level.points,
  });
}

for (const kind of Object.keys(STORES)) {
  describe.skipIf(kind === 'Redis' && !programs.redis)(`a bucket in ${kind}`, () => {
    test('a refusal takes nothing', async () => {
      const it = bucketIn(kind);
      expect([await it.admits(500), await it.admits(1), await it.points()]).toEqual([false, true, 99]);
    });

    test('a refund never fills it past capacity', async () => {
      const it = bucketIn(kind);
      await it.reserve(50);
      it.now += 50_000;
      await it.refund(40);
      expect(await it.points()).toBe(100);
    });

    test('refusals do not erase fractions', async () => {
      const it = bucketIn(kind, { capacity: 1, refillPerSecond: 0.1 });
      await it.reserve(1);
      const answers = [];
      for (let second = 1; second <= 10; second++) {
        it.now += 1000;
        answers.push(await it.admits(1));
      }
      expect(answers).toEqual([...Array(9).fill(false), true]);
    });

    test('an idle hour earns one capacity', async () => {
      const it = bucketIn(kind);
      await it.reserve(1);
      it.now += 3_600_000;
      expect([await it.admits(100), await it.admits(100)]).toEqual([true, false]);
    });

    test('a clock that steps back, and then forward again, mints nothing', async () => {
      const it = bucketIn(kind);
      await it.reserve(90);
      it.now -= 60_000;
      await it.reserve(1);
      it.now += 60_000;
      expect(await it.points()).toBe(9);
    });

    test('a lowered plan caps it at once', async () => {
      const it = bucketIn(kind);
      await it.reserve(10);
      it.bucket = { ...it.bucket, capacity: 20 };
      expect([await it.admits(21), await it.points()]).toEqual([false, 20]);
    });

    test('debt is paid off before anything is admitted', async () => {
      const it = bucketIn(kind);
      await it.refund(-105);
      it.now += 5000;
      expect([await it.admits(1), await it.points()]).toEqual([false, 0]);
    });
  });
}

test('memory holds a bounded number of buckets', async () => {
  const store = memoryStore({ maxBuckets: 2 });
  const empty = async (id) => (await store.reserve({ id, capacity: 1, refillPerSecond: 0.001 }, 1)).granted;
  const answers = [await empty('a'), await empty('b'), await empty('c'), await empty('c'), await empty('a')];
  expect(answers).toEqual([true, true, true, false, true]);
});

describe.skipIf(!programs.redis)('on Redis', () => {
  const still = () => ({ id: randomUUID(), capacity: 100, refillPerSecond: 0.001 });

  test('the two stores agree over random charges, refunds and clock steps', async () => {
    const plans = fc.record({
      capacity: fc.integer({ min: 0, max: 200 }),
      refillPerSecond: fc.constantFrom(0.1, 1 / 3, 1, 7, 250),
    });
    const steps = fc.oneof(
      { weight: 3, arbitrary: fc.record({ reserve: fc.nat(120) }) },
      { weight: 1, arbitrary: fc.record({ refund: fc.integer({ min: -30, max: 80 }) }) },
      { weight: 2, arbitrary: fc.record({ wait: fc.integer({ min: -5000, max: 30_000 }) }) },
    );
    const property = fc.asyncProperty(
      plans,
      fc.array(steps, { minLength: 10, maxLength: 40 }),
      async (plan, script) => {
        const [inMemory, inRedis] = await Promise.all(
          ['memory', 'Redis'].map(async (kind) => {
            const it = bucketIn(kind, plan);
            const answers = [];
            for (const step of script) {
              if ('wait' in step) it.now += step.wait;
              else if ('refund' in step) await it.refund(step.refund);
              else answers.push(await it.reserve(step.reserve));
            }
            return answers;
          }),
        );
        expect(inRedis).toEqual(inMemory);
      },
    );
    await fc.assert(property, { seed: 20_261_225, numRuns: 200 });
  });

  test('a key expires when its bucket would be full', async () => {
    const bucket = { id: 'expiring', capacity: 100, refillPerSecond: 2 };
    const { level } = await redisStore(redis.client).reserve(bucket, 60);
    expect(await redis.client.pexpiretime('cs:{expiring}:bucket')).toBe(level.now + 30_000);
  });

  test("an instance's own clock mints nothing", async ({ onTestFinished }) => {
    const [store, bucket, { now }] = [redisStore(redis.client), still(), Date];
    await store.reserve(bucket, 100);
    Date.now = () => now() + 365 * 86_400_000;
    onTestFinished(() => {
      Date.now = now;
    });
    expect((await store.reserve(bucket, 1)).granted).toBe(false);
  });

  test('SCRIPT FLUSH between two charges leaves each charged once', async () => {
    const [store, bucket] = [redisStore(redis.client), still()];
    await store.reserve(bucket, 10);
    await redis.client.script('FLUSH');
    expect((await store.reserve(bucket, 10)).level.points).toBeCloseTo(80, 1);
  });
});
