import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { appForTest, stillPlan } from '../support/app.ts';
import { clientOf } from '../support/client.ts';
import { startLoad, statusesOf } from '../support/load.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';
import { switchboardTo } from '../support/switchboard.ts';

const PING = '{ __typename }';
const CAPACITY = 1e6;
const PATIENTLY = { timeout: 15_000 };

async function gatewayOnRedis(policy, urlOf = ({ url }) => url) {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const app = await appForTest({
    policy: {
      plans: { anonymous: stillPlan(CAPACITY), member: stillPlan(3) },
      timeouts: { redisSeconds: 1 },
      ...policy,
    },
    env: { REDIS_URL: await urlOf(redis) },
  });
  return {
    app,
    redis,
    story: () => app.logs.map(({ msg }) => msg).filter((msg) => msg.startsWith('Redis')),
    ready: () => clientOf(`${app.url}/health/ready`).get({}),
    pointsInRedis: async () =>
      Math.floor(Number.parseFloat(await redis.client.get('cs:{ip:127.0.0.1}:bucket'))),
  };
}

describe.skipIf(!programs.redis)('when Redis', () => {
  const OUTAGES = { 'is killed': ['kill', 'start'], freezes: ['freeze', 'thaw'] };

  describe.for(Object.keys(OUTAGES))('%s under load', (outage) => {
    test.for([
      ['local', [200], [200, 200, 200, 429], 200],
      ['allow', [200], [200, 200, 200, 200], 200],
      ['deny', [200, 503], [503, 503, 503, 503], 503],
    ])(
      '%s answers by its rule, and shared counting resumes',
      async ([onStoreFailure, underLoad, whileDown, readiness]) => {
        const { app, redis, story, ready, pointsInRedis } = await gatewayOnRedis({ onStoreFailure });
        const [fail, recover] = OUTAGES[outage];
        const member = await app.member();
        const load = startLoad(() => app.anonymous.query(PING));
        await vi.waitFor(() => expect(load.responses.length).toBeGreaterThan(20), PATIENTLY);

        await redis[fail]();
        await vi.waitFor(() => expect(story()).toEqual(['Redis is down']), PATIENTLY);
        for (const status of whileDown) expect((await member.query(PING)).status).toBe(status);
        expect(await ready()).toMatchObject({ status: readiness, body: { redis: 'down' } });
        expect(await app.metrics()).toMatch(/^cafesocial_redis_up 0$/m);

        await redis[recover]();
        await vi.waitFor(() => expect(story()).toEqual(['Redis is down', 'Redis is back']), PATIENTLY);
        expect(statusesOf(await load.stop())).toEqual(underLoad);
        const { cost } = await app.anonymous.query(PING);
        expect(await pointsInRedis()).toBe(cost.throttleStatus.currentlyAvailable);
        expect(await app.metrics()).toMatch(/^cafesocial_redis_outages_total 1$/m);
      },
    );
  });

  test('is down, logging in is refused and charged nothing', async () => {
    const { app, redis } = await gatewayOnRedis();
    await redis.kill();
    const { status, code, cost } = await app.anonymous.query(
      'mutation { logIn(input: { email: "a@example.com", password: "a password" }) { token } }',
    );
    expect([status, code, cost.charged]).toEqual([503, 'SERVICE_UNAVAILABLE', 0]);
  });

  test('is down, observe mode serves even under deny', async () => {
    const { app, redis } = await gatewayOnRedis({ mode: 'observe', onStoreFailure: 'deny' });
    await redis.kill();
    expect((await app.anonymous.query(PING)).data).toEqual({ __typename: 'Query' });
    expect(app.logs.at(-1)).toMatchObject({ msg: 'Would refuse', code: 'SERVICE_UNAVAILABLE' });
  });

  test('is down at the start, the gateway serves, and uses it once it is there', async () => {
    const { app, redis, ready } = await gatewayOnRedis({}, (redis) => redis.kill().then(() => redis.url));
    expect([(await ready()).body.redis, (await app.anonymous.query(PING)).status]).toEqual(['down', 200]);
    await redis.start();
    await vi.waitFor(async () => expect((await ready()).body.redis).toBe('up'), PATIENTLY);
  });

  test('is out of memory, it is one outage until there is room', async () => {
    const { app, redis, story, ready } = await gatewayOnRedis();
    await redis.client.config('SET', 'maxmemory', '1');
    expect((await app.anonymous.query(PING)).status).toBe(200);
    const scriptsRun = async () =>
      Number(/evalsha:calls=(\d+)/.exec(await redis.client.info('commandstats'))[1]);
    const before = await scriptsRun();
    const hasProbed = async () => story().length > 1 || (await scriptsRun()) >= before + 2;
    await vi.waitUntil(hasProbed, PATIENTLY);
    expect([story(), (await ready()).body.redis]).toEqual([['Redis is down'], 'down']);

    await redis.client.config('SET', 'maxmemory', '0');
    await vi.waitFor(() => expect(story()).toEqual(['Redis is down', 'Redis is back']), PATIENTLY);
  });

  test('is out of memory at the start, the gateway knows before any request', async () => {
    const { story } = await gatewayOnRedis({}, ({ client, url }) =>
      client.config('SET', 'maxmemory', '1').then(() => url),
    );
    expect(story()).toEqual(['Redis is down']);
  });

  test('runs a charge but the connection drops before the reply, it is charged once', async () => {
    let dropsNextReply = false;
    async function throughRelay({ port }) {
      const relay = createServer((near) => {
        const far = connect(port, '127.0.0.1').on('error', () => {});
        near.on('error', () => {}).pipe(far);
        far.on('data', (reply) => {
          if (dropsNextReply) near.destroy();
          else near.write(reply);
          dropsNextReply = false;
        });
      });
      await once(relay.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void relay.close());
      return `redis://127.0.0.1:${relay.address().port}`;
    }
    const { app, story, pointsInRedis } = await gatewayOnRedis({}, throughRelay);
    dropsNextReply = true;
    expect((await app.anonymous.query(PING)).status).toBe(200);
    await vi.waitFor(() => expect(story()).toEqual(['Redis is down', 'Redis is back']), PATIENTLY);
    // This goes behind the outage's charges. The lost one is given back a round trip later.
    await app.anonymous.query(PING);
    await vi.waitFor(async () => expect(await pointsInRedis()).toBe(CAPACITY - 2), PATIENTLY);
  });

  test('is demoted to a replica, the gateway reconnects and counts on the new primary', async () => {
    const promoted = await startRedis();
    onTestFinished(promoted.stop);
    let address;
    const { app, redis, story } = await gatewayOnRedis({}, async ({ port }) => {
      address = await switchboardTo(port);
      return `redis://127.0.0.1:${address.port}`;
    });
    await redis.client.replicaof('127.0.0.1', promoted.port);
    address.target = promoted.port;

    expect((await app.anonymous.query(PING)).status).toBe(200);
    await vi.waitFor(() => expect(story()).toEqual(['Redis is down', 'Redis is back']), PATIENTLY);
    await app.anonymous.query(PING);
    expect(await promoted.client.exists('cs:{ip:127.0.0.1}:bucket')).toBe(1);
  });

  test('allows the user no channels, budgets work, and the log says what is lost', async () => {
    const { app, redis, story, pointsInRedis } = await gatewayOnRedis({}, async ({ client, port }) => {
      await client.acl('SETUSER', 'gateway', 'on', '>a-secret', '~cs:*', '+@all', 'resetchannels');
      return `redis://gateway:a-secret@127.0.0.1:${port}`;
    });
    for (const message of [1, 2]) app.stores.signals.send(app.db, { name: 'test' }, message);
    await vi.waitFor(() => expect(story()).toHaveLength(2), PATIENTLY);
    await app.anonymous.query(PING);
    expect(await pointsInRedis()).toBe(CAPACITY - 1);
    expect(story()).toEqual([
      expect.stringMatching(/SUBSCRIBE.*cs:signals.*miss events/),
      expect.stringMatching(/PUBLISH.*cs:signals.*miss events/),
    ]);
    expect(JSON.stringify(app.logs)).not.toContain('a-secret');

    await redis.client.acl('SETUSER', 'gateway', '&cs:signals');
    await vi.waitFor(
      async () => expect(await redis.client.pubsub('CHANNELS')).toEqual(['cs:signals']),
      PATIENTLY,
    );
  });

  test.for(['99', 'main'])('has no database %s, the gateway does not start', async (database) => {
    await expect(gatewayOnRedis({}, ({ url }) => `${url}/${database}`)).rejects.toThrow(
      /database in REDIS_URL/,
    );
  });

  test('comes up later without the database, it stays down, and database 0 is not used', async () => {
    const { app, redis, story, ready } = await gatewayOnRedis({}, ({ kill, url }) =>
      kill().then(() => `${url}/99`),
    );
    await redis.start();
    await vi.waitFor(
      () =>
        expect(story()).toEqual(['Redis is down', expect.stringMatching(/refuses the database.*DB index/)]),
      PATIENTLY,
    );
    expect([(await ready()).body.redis, (await app.anonymous.query(PING)).status]).toEqual(['down', 200]);
    expect(await redis.client.dbsize()).toBe(0);
  });

  test('is slow, but within timeouts.redisSeconds, it is not down', async () => {
    const { app, redis, story, pointsInRedis } = await gatewayOnRedis({ timeouts: { redisSeconds: 10 } });
    await redis.client.client('PAUSE', 400);
    await app.anonymous.query(PING);
    expect([story(), await pointsInRedis()]).toEqual([[], CAPACITY - 1]);
  });

  test('is slower than timeouts.redisSeconds, the log names the limit', async () => {
    const { app, redis } = await gatewayOnRedis({ timeouts: { redisSeconds: 0.3 } });
    redis.freeze();
    await app.anonymous.query(PING);
    redis.thaw();
    expect(app.logs.find(({ msg }) => msg === 'Redis is down').err.message).toBe('No answer within 300 ms.');
  });
});
