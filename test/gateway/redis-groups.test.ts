import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseEnvironment } from '../../src/control-plane/environment.ts';
import { redisStore } from '../../src/cost-limit/index.ts';
import { InputError } from '../../src/platform/errors.ts';
import { connectRedis } from '../../src/platform/redis/connect.ts';
import { redisGroupAt } from '../../src/platform/redis/location.ts';
import { sha256 } from '../../src/platform/secrets.ts';
import { publish } from '../support/actions.ts';
import { appForTest, stillPlan } from '../support/app.ts';
import { testBudgetStore } from '../support/budget-suite.ts';
import { onClock } from '../support/clocked-redis.ts';
import { startLoad, statusesOf } from '../support/load.ts';
import { programs } from '../support/programs.ts';
import { startCluster, startSentinel } from '../support/redis-groups.ts';

const PING = '{ __typename }';

test('a URL names the servers and how to log in to each kind', () => {
  expect(redisGroupAt('rediss+sentinel://app:p%40ss@a,[::1]:5000/main/2?sentinelPassword=s')).toEqual({
    nodes: [
      { host: 'a', port: 26_379 },
      { host: '::1', port: 5000 },
    ],
    access: { username: 'app', password: 'p@ss', tls: {} },
    sentinel: { name: 'main', db: 2, sentinelPassword: 's' },
  });
  expect(() => redisGroupAt('redis+sentinel://a')).toThrow("must end in the master's name");
});

test('a URL may end in a line break', () => {
  expect(redisGroupAt('redis+sentinel://a/main/2\n').sentinel).toEqual({ name: 'main', db: 2 });
});

test.for([
  'redis://:secret%@a',
  'redis+cluster://:secret%ff@a',
  'redis+sentinel://:secret@a/50%',
  'redis://:secret@a:1,b:2',
  'redis://app:1#secret@a',
  'redis://app:?secret@a',
  'redis+cluster://:p@ss/secret@a',
])('%s is refused, without its password', (REDIS_URL) => {
  expect(() => parseEnvironment({ REDIS_URL })).toThrow(
    new InputError('REDIS_URL is not a URL; percent-encode its password.'),
  );
});

describe.skipIf(!programs.redis)('on a Cluster of three', () => {
  let cluster;
  let connection;
  beforeAll(async () => {
    cluster = await startCluster();
    connection = await connectRedis(cluster.url);
  });
  afterAll(async () => {
    connection?.client.disconnect();
    await cluster?.stop();
  });

  testBudgetStore((clock) => redisStore(onClock(connection.client, clock)));

  test('a pair, a field limit, a login and a persisted query each stay in one slot', async () => {
    const app = await appForTest({ policy: { onStoreFailure: 'deny' }, env: { REDIS_URL: cluster.url } });
    await publish((await app.member()).with((await app.partner()).headers));
    const query = 'mutation { logIn(input: { email: "a@example.com", password: "a password" }) { token } }';
    const extensions = { persistedQuery: { version: 1, sha256Hash: sha256(query) } };
    const { code } = await app.anonymous.post({ query, extensions });
    expect(app.logs.filter(({ level }) => level === 'error')).toEqual([]);
    expect(code).toBe('UNAUTHENTICATED');
    expect(await connection.client.hget('cs:{apq}:texts', sha256(query))).toBe(query);
  });
});

test.skipIf(!programs.redis)('traffic and budgets survive a Sentinel failover', async () => {
  const { url, master, replica, stop } = await startSentinel();
  onTestFinished(stop);
  const app = await appForTest({
    policy: { plans: { anonymous: stillPlan(1e6), member: stillPlan(10) } },
    env: { REDIS_URL: url },
  });
  const member = await app.member();
  await member.query(PING);
  await vi.waitFor(
    async () => expect(await replica.client.exists(`cs:{${member.id}}:bucket`)).toBe(1),
    10_000,
  );

  const load = startLoad(() => app.anonymous.query(PING), 1);
  await master.kill();
  await vi.waitFor(() => expect(app.logs.some(({ msg }) => msg === 'Redis is back')).toBe(true), 30_000);
  expect(statusesOf(await load.stop())).toEqual([200]);
  expect((await member.query(PING)).cost.throttleStatus.currentlyAvailable).toBe(8);
});
