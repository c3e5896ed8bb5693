import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { BOOKSHOPS } from '../support/bookshop.ts';
import { startPostgres } from '../support/postgres.ts';
import { programs } from '../support/programs.ts';
import { recordingFetch, SCENARIOS } from '../support/real-clients.ts';
import { startRedis } from '../support/redis.ts';
import { proxyTo, startProxy } from '../support/upstreams.ts';

const JSON_TYPE = { 'content-type': 'application/json' };
const posting = (body, headers = JSON_TYPE) => ({
  run: (url, fetch) => fetch(url, { method: 'POST', headers, body }).then(() => {}),
});
const getting = (path, init) => ({ run: (url, fetch) => fetch(new URL(path, url), init).then(() => {}) });
const query = (text, more) => JSON.stringify({ query: text, ...more });

/** What the proxy cannot price, or would refuse. `reason` is what the ledger should say. */
const ODD_REQUESTS = {
  'malformed JSON': { reason: 'BAD_REQUEST', ...posting('{"query":') },
  'another content type': {
    reason: 'BAD_REQUEST',
    ...posting('{ __typename }', { 'content-type': 'application/graphql' }),
  },
  'an unknown field': { reason: 'GRAPHQL_VALIDATION_FAILED', ...posting(query('{ shelves }')) },
  'a price past the limit': {
    reason: 'MAX_COST_EXCEEDED',
    ...posting(query('{ books(first: 100000) { title } }')),
  },
  'a huge body': {
    reason: 'REQUEST_TOO_LARGE',
    ...posting(query('{ __typename }', { variables: { pad: 'x'.repeat(3_000_000) } })),
  },
  'an unknown persisted query': {
    reason: 'PERSISTED_QUERY_NOT_FOUND',
    ...posting(
      query(undefined, { extensions: { persistedQuery: { version: 1, sha256Hash: 'a'.repeat(64) } } }),
    ),
  },
  'another path': { reason: 'NOT_FOUND', ...getting('/status', { headers: { accept: 'application/json' } }) },
  'a header of the gateway': posting(query('{ __typename }'), { ...JSON_TYPE, 'graphql-cost': 'estimate' }),
  'a GET that may be forged': getting('?query={__typename}', { headers: { cookie: 'session=1' } }),
  'a preflight': getting('', {
    method: 'OPTIONS',
    headers: { origin: 'https://a.example', 'access-control-request-method': 'POST' },
  }),
};

async function outcome({ run }, endpoint, headers = {}) {
  const fetch = recordingFetch();
  return { data: await run(endpoint, fetch, headers), responses: await fetch.responses() };
}

describe.for(Object.keys(BOOKSHOPS))('in front of %s', (name) => {
  const scenarios = Object.entries(SCENARIOS).filter(([, { only = name }]) => only === name);
  const everything = [...scenarios, ...Object.entries(ODD_REQUESTS)];
  const policies = {
    shadow: { mode: 'shadow' },
    transparent: {},
    'allow-list': { proxy: { transparent: false } },
  };
  const proxies = {};
  let shop;
  beforeAll(async () => {
    shop = await BOOKSHOPS[name]();
    for (const [mode, policy] of Object.entries(policies))
      proxies[mode] = await startProxy(shop.endpoint, { policy, hasWorker: false });
  });
  afterAll(() => Promise.all(Object.values(proxies).map(({ stop }) => stop())).then(shop.stop));

  const expectCharged = (proxy, { id }, points) =>
    expect.poll(() => proxy.usageOf(id, 'points'), { timeout: 10_000 }).toEqual({ points });

  test.for(scenarios)('%s sees no difference in shadow mode, and is recorded', async ([, scenario]) => {
    const partner = await proxies.shadow.partner();
    const direct = await outcome(scenario, shop.endpoint);
    expect(direct.data).toBeTruthy();
    expect(await outcome(scenario, proxies.shadow.endpoint, partner.headers)).toEqual(direct);
    await expectCharged(proxies.shadow, partner, scenario.points);
  });

  test.for(Object.entries(ODD_REQUESTS))('%s makes no difference in shadow mode', async ([, request]) => {
    const refusals = async () =>
      (await proxies.shadow.usageOf('anonymous', 'refusals { outcome reason requests }')).refusals;
    const count = async () =>
      (await refusals()).find((it) => it.outcome === 'OBSERVED' && it.reason === request.reason)?.requests ??
      0;
    const before = await count();
    expect(await outcome(request, proxies.shadow.endpoint)).toEqual(await outcome(request, shop.endpoint));
    if (request.reason) await expect.poll(count, { timeout: 10_000 }).toBe(before + 1);
  });

  describe.for(['transparent', 'allow-list'])('in %s mode', (mode) => {
    test.for(scenarios)('%s works, and is charged the right amount', async ([, scenario]) => {
      const partner = await proxies[mode].partner();
      const { data } = await outcome(scenario, proxies[mode].endpoint, partner.headers);
      const withoutCost = JSON.parse(
        JSON.stringify(data, (key, value) => (key === 'extensions' ? undefined : value)),
      );
      expect(withoutCost).toEqual((await outcome(scenario, shop.endpoint)).data);
      await expectCharged(proxies[mode], partner, scenario.points);
    });
  });

  test.for(['a GET that may be forged', 'a preflight'])(
    '%s gets the status of the upstream in transparent mode',
    async (odd) => {
      const statusAt = async ({ endpoint }) =>
        (await outcome(ODD_REQUESTS[odd], endpoint)).responses[0].status;
      expect(await statusAt(proxies.transparent)).toBe(await statusAt(shop));
    },
  );

  test.skipIf(!programs.redis || !programs.postgres)(
    'nothing differs in shadow mode with Redis and PostgreSQL killed',
    async () => {
      const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
      onTestFinished(() => Promise.all([redis.stop(), postgres.stop()]));
      const env = { REDIS_URL: redis.url, DATABASE_URL: postgres.url };
      const proxy = await proxyTo(shop.endpoint, {
        policy: { mode: 'shadow', onStoreFailure: 'deny' },
        env,
        hasWorker: false,
      });
      const { headers } = await proxy.partner();
      await Promise.all([redis.kill(), postgres.stop()]);
      for (const [, scenario] of everything)
        expect(await outcome(scenario, proxy.endpoint, headers)).toEqual(
          await outcome(scenario, shop.endpoint),
        );
    },
  );
});
