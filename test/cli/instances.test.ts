import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { newDatabase } from '../support/app.ts';
import { clientOf, times } from '../support/client.ts';
import { fileWith, run, serve } from '../support/command.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';

describe.skipIf(!programs.redis || !programs.postgres)('on PostgreSQL and Redis', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.stop());

  async function production(policy = {}) {
    await redis.client.flushall();
    return { ...(await newDatabase('PostgreSQL')), REDIS_URL: redis.url, CONFIG_FILE: fileWith(policy) };
  }

  test('instances that start together migrate once, are ready, and add no demo data', async () => {
    const env = await production();
    for (const gateway of await Promise.all(times(3, () => serve(env)))) {
      expect(await clientOf(`${gateway.url}/health/ready`).get({})).toMatchObject({
        status: 200,
        body: { database: 'up', redis: 'up' },
      });
      expect(await gateway.anonymous.data('{ user(id: "usr_10") { id } }')).toEqual({ user: null });
      const page = await (await fetch(gateway.endpoint, { headers: { accept: 'text/html' } })).text();
      expect([/cst_[\w-]{43}/.test(page), gateway.output().includes('demo')]).toEqual([false, false]);
    }
  });

  test('two processes admit no more than capacity plus refill of 2,000 concurrent requests', async () => {
    const plan = { capacity: 1500, refillPerSecond: 20, maxQueryCost: 500, maxInFlight: 2000 };
    const env = await production({ plans: { anonymous: plan }, overload: { maxEventLoopLagMs: 60_000 } });
    const gateways = await Promise.all(times(2, () => serve(env)));
    const fivePoints = `{ ${times(5, (n) => `r${n}: viewer { id }`).join(' ')} }`;

    const startedAt = Date.now();
    const responses = await Promise.all(times(2000, (n) => gateways[n % 2].anonymous.query(fivePoints)));
    const refill = ((Date.now() - startedAt) / 1000) * plan.refillPerSecond;

    expect(new Set(responses.map(({ code }) => code))).toEqual(new Set([undefined, 'RATE_LIMITED']));
    const admitted = 5 * responses.filter(({ status }) => status === 200).length;
    expect(admitted).toBeGreaterThanOrEqual(plan.capacity);
    expect(admitted).toBeLessThanOrEqual(plan.capacity + refill);
  });

  test('SIGTERM lets a request under way finish', async () => {
    const env = await production();
    const gateway = await serve(env);
    const session = postgres(env.DATABASE_URL, { max: 1 });
    onTestFinished(() => session.end());
    await session`begin`;
    await session`lock table users`;
    const underWay = gateway.anonymous.query('{ user(id: "usr_1") { id } }');
    await vi.waitFor(
      async () =>
        expect(
          await session`select from pg_locks where not granted and relation = 'users'::regclass`,
        ).toHaveLength(1),
      5000,
    );

    gateway.signal('SIGTERM');
    await gateway.printed(/Stopping/);
    await session`commit`;
    expect((await underWay).data).toEqual({ user: null });
    expect(await gateway.closed).toBe(0);
  });

  test('SIGHUP loads the manifests again, and a broken one changes nothing', async () => {
    const manifest = fileWith({ old: '{ __typename }' });
    const gateway = await serve(await production({ persisted: { manifests: [manifest] } }));
    const codes = () =>
      Promise.all(
        ['old', 'new'].map(async (documentId) => (await gateway.anonymous.post({ documentId })).code),
      );
    async function reload(content, message) {
      fileWith(content, 'file.json', manifest.replace('file.json', ''));
      gateway.signal('SIGHUP');
      await gateway.printed(message);
    }
    await reload('{ "new": ', /Kept the trusted documents/);
    expect(await codes()).toEqual([undefined, 'PERSISTED_QUERY_NOT_FOUND']);
    await reload({ new: '{ __typename }', other: '{ viewer { id } }' }, /"documents":2/);
    expect(await codes()).toEqual(['PERSISTED_QUERY_NOT_FOUND', undefined]);
  });

  test('migrate prepares a database for serve --no-migrate', async () => {
    const env = await production();
    expect(await run(['migrate'], env)).toEqual({ code: 0, output: 'The database is up to date.\n' });
    const gateway = await serve(env, ['serve', '--no-migrate']);
    expect(await gateway.anonymous.data('{ coffees { nodes { id } } }')).toEqual({ coffees: { nodes: [] } });
  });
});
