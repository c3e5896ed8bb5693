import { Client, fetch as fetchThrough } from 'undici';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { appForTest, newDatabase, ROOMY_POLICY } from '../support/app.ts';
import { clientOf, times } from '../support/client.ts';
import { fileWith, serve, serveForSuite } from '../support/command.ts';
import { runHere } from '../support/command-here.ts';
import { startLoad, statusesOf } from '../support/load.ts';
import { lockTable } from '../support/locks.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';

describe.skipIf(!programs.redis || !programs.postgres)('on PostgreSQL and Redis', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.stop());

  async function production(policy = {}, { isMigrated = true } = {}) {
    await redis.client.flushall();
    return {
      ...(await newDatabase('PostgreSQL', { isMigrated })),
      REDIS_URL: redis.url,
      CONFIG_FILE: fileWith(policy),
    };
  }

  describe('three processes, started at once on an empty database', () => {
    const plan = { capacity: 1500, refillPerSecond: 20, maxQueryCost: 500, maxInFlight: 2000 };
    const manifest = fileWith({ old: '{ __typename }' });
    const policy = {
      plans: { anonymous: plan },
      overload: { maxEventLoopLagMs: 60_000 },
      // Refusals draw on an allowance in each process, so one test's flood would throttle the next test.
      limits: { freeMsPerSecond: 10_000 },
      // A busy machine can make Redis seem down, and then each process falls back to buckets of its own.
      timeouts: { redisSeconds: 10 },
      persisted: { manifests: [manifest] },
    };
    let env;
    const gateways = serveForSuite(3, async () => {
      env = await production(policy, { isMigrated: false });
      return env;
    });
    beforeEach(() => redis.client.flushall());

    test('instances that start together migrate once, are ready, and add no demo data', async () => {
      for (const gateway of gateways) {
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
      const fivePoints = `{ ${times(5, (n) => `r${n}: viewer { id }`).join(' ')} }`;

      const startedAt = Date.now();
      const responses = await Promise.all(times(2000, (n) => gateways[n % 2].anonymous.query(fivePoints)));
      const refill = ((Date.now() - startedAt) / 1000) * plan.refillPerSecond;

      expect(new Set(responses.map(({ code }) => code))).toEqual(new Set([undefined, 'RATE_LIMITED']));
      const admitted = 5 * responses.filter(({ status }) => status === 200).length;
      expect(admitted).toBeGreaterThanOrEqual(plan.capacity);
      expect(admitted).toBeLessThanOrEqual(plan.capacity + refill);
    });

    test('SIGHUP loads the manifests again, and a broken one changes nothing', async () => {
      const [gateway] = gateways;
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

    // This one is last, because it stops them.
    test('three instances overspend no bucket or quota, and their ledger has every point', async () => {
      const limits = { maxQueryCost: 100, maxInFlight: 1000 };
      const partners = [
        await gateways[0].partner({ ...limits, capacity: 500, refillPerSecond: 0.001 }),
        await gateways[0].partner({ ...limits, dailyQuota: 500 }),
      ];
      // It reserves 9, and 7 come back.
      const query = '{ viewer { id } publicPosts(first: 7) { nodes { id } } }';
      const sent = await Promise.all(
        partners.map(({ headers }) =>
          Promise.all(times(450, (n) => gateways[n % 3].anonymous.query(query, {}, headers))),
        ),
      );
      expect(await Promise.all(gateways.map((gateway) => gateway.end('SIGTERM')))).toEqual([0, 0, 0]);

      const reader = await appForTest({ env });
      for (const [index, refusal] of ['RATE_LIMITED', 'QUOTA_EXCEEDED'].entries()) {
        const responses = sent[index];
        const points = responses.reduce((sum, { cost }) => sum + cost.charged, 0);
        const throttled = responses.filter(({ code }) => code === refusal).length;
        expect(statusesOf(responses)).toEqual([200, 429]);
        expect(points).toBeLessThanOrEqual(500);
        expect(await reader.usageOf(partners[index].id)).toEqual({
          requests: 450,
          points,
          throttled,
          wouldRefuse: 0,
        });
      }
    });
  });

  test('after kill -9 under load, the ledger has what Redis charged', async () => {
    const env = await production({ ...ROOMY_POLICY, timeouts: { redisSeconds: 10 } });
    const [gateway, survivor] = [await serve(env), await appForTest({ env })];
    const { id, headers } = await gateway.partner({ dailyQuota: 1e9 });
    const send = () => gateway.anonymous.query('{ publicPosts { nodes { id } } }', {}, headers);
    const load = startLoad(() => send().catch(() => ({})), 16);
    await vi.waitFor(() => expect(load.responses.length).toBeGreaterThan(200), 20_000);
    await gateway.end('SIGKILL');
    await load.stop();

    const charged = Number((await redis.client.get(`cs:{${id}}:daily`)).split(' ')[1]);
    expect(charged).toBeGreaterThan(200);
    await expect
      .poll(() => survivor.usageOf(id, 'points'), { timeout: 30_000, interval: 500 })
      .toEqual({ points: charged });
  });

  test('SIGTERM under load drops no accepted request', async () => {
    const env = await production(ROOMY_POLICY);
    const gateway = await serve(env);
    // One connection each: a pool opens more under load, and the kernel resets one that is not yet accepted.
    const clients = times(16, () => {
      const dispatcher = new Client(gateway.url);
      return clientOf(gateway.endpoint, {}, (url, init) => fetchThrough(url, { ...init, dispatcher }));
    });
    const send = (connection) => clients[connection].query('{ publicPosts { nodes { id } } }');
    const load = startLoad(
      (connection) => send(connection).catch(({ cause }) => ({ status: cause.code })),
      16,
    );
    await vi.waitFor(() => expect(load.responses.length).toBeGreaterThan(200), 20_000);
    expect(await gateway.end('SIGTERM')).toBe(0);

    const responses = await load.stop();
    expect(statusesOf(responses)).toEqual([200, 'ECONNREFUSED']);
    expect(await (await appForTest({ env })).usageOf('anonymous', 'requests')).toEqual({
      requests: responses.filter(({ status }) => status === 200).length,
    });
  });

  test('SIGTERM lets a request under way finish', async () => {
    const env = await production();
    const gateway = await serve(env);
    const lock = await lockTable(env.DATABASE_URL, 'users');
    const underWay = gateway.anonymous.query('{ user(id: "usr_1") { id } }');
    await lock.isWaitedForBy(/^select .*"alias"/s);

    gateway.signal('SIGTERM');
    await gateway.printed(/Stopping/);
    await lock.release();
    expect((await underWay).data).toEqual({ user: null });
    expect(await gateway.closed).toBe(0);
  });

  test('migrate prepares a database for serve --no-migrate', async () => {
    const env = await production({}, { isMigrated: false });
    const refusal = { code: 2, output: expect.stringContaining('Run "cafesocial migrate"') };
    expect(await runHere(['serve', '--no-migrate'], env)).toEqual(refusal);
    expect(await runHere(['migrate'], env)).toEqual({ code: 0, output: 'The database is up to date.\n' });
    const gateway = await serve(env, ['serve', '--no-migrate']);
    expect(await gateway.anonymous.data('{ coffees { nodes { id } } }')).toEqual({ coffees: { nodes: [] } });
  });
});
