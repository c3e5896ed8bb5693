import { execFileSync } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { unverifiedId } from '../../src/control-plane/clients/rules/ids.ts';
import { ADMIN_TOKEN } from '../support/admin.ts';
import { stillPlan } from '../support/app.ts';
import { bearer, clientOf, times } from '../support/client.ts';
import { calibrated, fileWith } from '../support/command.ts';
import { runHere } from '../support/command-here.ts';
import { listening, proxyTo, SHOP } from '../support/upstreams.ts';
import { addUsage } from '../support/usage-page.ts';

const KEYS = { clients: [{ header: 'x-shop-key' }] };

/** Its upstream returns as many books as the request's `old` asks for, whatever the page size. */
async function proxyWith(policy) {
  const { url } = await listening(async (req, res) => {
    const count = Number(/old: (\d+)/.exec(await text(req))[1]);
    res.end(JSON.stringify({ data: { books: times(count, () => ({ title: 'Beans' })) } }));
  });
  const proxy = await proxyTo(url, {
    policy: { trustedProxies: 1, ...policy },
    schema: fileWith(SHOP, 'shop.graphql'),
  });
  const whatIf = async (params) =>
    (await clientOf(`${proxy.adminUrl}/v1/usage/what-if`, bearer(ADMIN_TOKEN)).get(params)).body;
  return { ...proxy, whatIf };
}

/** Each request is its price, its cost, and any headers. It resolves with the number that were refused. */
async function send(client, requests) {
  let refused = 0;
  for (const [price, cost, headers] of requests)
    if (
      (await client.query(`query Books { books(first: ${price}, old: ${cost}) { title } }`, {}, headers)).code
    )
      refused++;
  return refused;
}

const WIDE = { limits: { maxPageSize: 2000 } };
const fromOneAddress = (n) => [10, 10, { 'x-shop-key': `a key that nobody confirmed, ${n % 4}` }];

test.for([
  ['a quota that must hold the whole price', 'anonymous', { dailyQuota: 800 }, times(80, () => [420, 9]), 37],
  [
    'large reservations that come back',
    'anonymous',
    { capacity: 1600, refillPerSecond: 10, maxQueryCost: 1600 },
    [...times(4, () => [1575, 300]), ...times(100, () => [3, 3])],
    3,
  ],
  ['keys that their address pays for first', 'member', stillPlan(400), times(200, fromOneAddress), 80],
])('What if predicts the refusals of %s', async ([, plan, terms, requests, refused]) => {
  const policy = { ...WIDE, proxy: KEYS, plans: { anonymous: stillPlan(1200) } };
  const shadow = await proxyWith({ ...policy, mode: 'shadow' });
  await send(shadow.anonymous, requests);
  await expect.poll(async () => (await shadow.whatIf({ plan })).totals.requests).toBe(requests.length);
  const report = await shadow.whatIf({ plan, ...terms });

  const enforcing = await proxyWith({ ...policy, plans: { ...policy.plans, ...parse(report.policy).plans } });
  expect([report.totals.refused, await send(enforcing.anonymous, requests)]).toEqual([refused, refused]);
  expect(report.refusedByOthers).toEqual(plan === 'member' ? [{ plan: 'anonymous', refused }] : []);
});

test('a request that enforcing refused is replayed at the cost of the last one like it', async () => {
  const proxy = await proxyWith({ plans: { anonymous: stillPlan(100) } });
  const requests = times(30, () => [50, 10]);
  expect(await send(proxy.anonymous, requests)).toBe(24);
  expect((await proxy.whatIf({})).totals).toEqual({ requests: 30, refused: 24 });
  expect((await proxy.whatIf({ capacity: 200 })).totals.refused).toBe(14);
});

test("What if follows a range's plan, and keys that were imported after the recording", async () => {
  const proxy = await proxyWith({ mode: 'observe', proxy: KEYS, plans: { anonymous: stillPlan(50) } });
  const command = (...args) => runHere([...args, '--url', proxy.adminUrl], { ADMIN_TOKEN });
  await send(
    proxy.anonymous.with({ 'x-forwarded-for': '10.2.0.1' }),
    times(10, () => [10, 10]),
  );
  await send(
    proxy.anonymous.with({ 'x-shop-key': 'a-key-of-acme' }),
    times(10, () => [10, 10]),
  );
  expect((await proxy.whatIf({ plan: 'anonymous' })).totals).toEqual({ requests: 20, refused: 10 });

  await command('clients', 'update', 'ip:10.2.0.0/16', '--plan', 'pro');
  await command('keys', 'import', fileWith('key,client,plan\na-key-of-acme,acme,free\n', 'keys.csv'));
  const tight = { dailyQuota: 70 };
  for (const plan of ['pro', 'free'])
    expect((await proxy.whatIf({ plan, ...tight })).totals).toEqual({ requests: 10, refused: 3 });
});

/** Pastes a command into a shell, whose `cafesocial` is this checkout's. */
async function paste(proxy, command) {
  const args = execFileSync('sh', ['-c', `cafesocial() { printf '%s\\0' "$@"; }; ${command}`], {
    encoding: 'utf8',
  });
  const [noun, verb, ...rest] = args.split('\0').slice(0, -1);
  const { code, output } = await runHere([noun, verb, '--url', proxy.adminUrl, ...rest], { ADMIN_TOKEN });
  expect(code, output).toBe(0);
}

test("each client's command gives it all the terms that were tried, and changes no other client", async () => {
  const proxy = await proxyWith({});
  const partner = await proxy.partner({ monthlyQuota: 7000, maxDebt: 5, dailyQuota: 50, exempt: true });
  const [other, odd] = [await proxy.partner(), "-shop:o'brien $(exit 1)"];
  const planOf = async (id) =>
    (
      await proxy.admin.data(
        `query ($id: ID!) { client(id: $id) { plan { capacity refillPerSecond maxQueryCost dailyQuota monthlyQuota maxDebt maxInFlight exempt } } }`,
        { id },
      )
    ).client.plan;
  const before = await planOf(other.id);
  await addUsage(proxy, [{ clientId: odd }]);
  const reports = [
    await proxy.whatIf({ client: partner.id, capacity: 3000, dailyQuota: 'none' }),
    await proxy.whatIf({ client: odd, capacity: 4000, refillPerSecond: 1e-7, maxInFlight: 3 }),
  ];
  expect(reports[0].terms).toMatchObject({
    capacity: 3000,
    dailyQuota: null,
    monthlyQuota: 7000,
    maxDebt: 5,
  });
  for (const { command } of reports) await paste(proxy, command);
  for (const { client, terms } of reports)
    expect(await planOf(client.id)).toEqual({ ...terms, exempt: false });
  expect(await planOf(other.id)).toEqual(before);
});

test('terms for an unconfirmed key are tried without its address, which stops paying once it has them', async () => {
  const proxy = await proxyWith({ proxy: KEYS, plans: { anonymous: stillPlan(50) } });
  const requests = times(20, () => fromOneAddress(0));
  expect(await send(proxy.anonymous, requests)).toBe(15);
  const client = unverifiedId(requests[0][2]['x-shop-key']);
  const { totals, command } = await proxy.whatIf({ client, ...stillPlan(120) });
  await paste(proxy, command);
  expect([totals.refused, await send(proxy.anonymous, requests)]).toEqual([8, 8]);
});

test('calibrate names a scraper among ordinary visitors and sets it aside, but not a sole large partner', async () => {
  const proxy = await proxyWith({ mode: 'observe' });
  const from = (n) => ({ 'x-forwarded-for': `192.0.2.${n}` });
  await send(
    proxy.anonymous,
    times(120, (n) => [10, 5, from(1 + (n % 12))]),
  );
  await send(
    proxy.anonymous,
    times(110, () => [100, 100, from(99)]),
  );
  await send(
    await proxy.partner(),
    times(110, () => [100, 100]),
  );
  const calibrate = (...args) => calibrated(['--url', proxy.adminUrl, ...args], { ADMIN_TOKEN });
  const [usual, named] = await Promise.all([calibrate(), calibrate('--exclude', 'prt_1', 'prt_9')]);

  expect(usual.report).toMatch(/Replayed 340 requests of 14 clients, from/);
  expect(usual.report.match(/\S+ is set aside.*/g)).toEqual([
    expect.stringMatching(/^ip:192.0.2.99 .* cafesocial clients suspend ip:192.0.2.99$/),
  ]);
  expect(usual.policy.plans.anonymous.capacity).toBeLessThan(usual.policy.plans.free.capacity / 10);
  expect(named.report).toMatch(/prt_1 is left out.*names prt_9, and no request has that client/s);
  expect(Object.keys(named.policy.plans)).toEqual(['anonymous']);
});

test.for(['', 'query Shelf'])('calibrate sizes a plan at the new prices, for "%s { … }"', async (head) => {
  const books = times(3, () => ({ reviews: times(60, () => ({ stars: 5 })) }));
  const { url } = await listening((_, res) => res.end(JSON.stringify({ data: { books } })));
  const proxy = await proxyTo(url, {
    policy: { mode: 'observe' },
    schema: 'examples/bookshop/schema.graphql',
  });
  for (let n = 0; n < 120; n++)
    await proxy.anonymous.data(`${head} { books(first: 3) { reviews { stars } } }`);

  const { policy, text } = await calibrated(['--url', proxy.adminUrl], { ADMIN_TOKEN });
  expect(policy.pricing.listSizes).toEqual({ 'Book.reviews': 60 });
  expect(text).toContain('The largest request was priced at 183.');
  expect(policy.plans.anonymous.maxQueryCost).toBeGreaterThanOrEqual(183);
});
