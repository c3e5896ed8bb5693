import { expect, test } from 'vitest';
import { stillPlan } from '../support/app.ts';
import { times } from '../support/client.ts';
import { inSeconds, issuerOf } from '../support/issuers.ts';
import { standIn } from '../support/stand-ins.ts';
import { proxyForSuite } from '../support/upstreams.ts';

const upstream = await standIn();
const main = await issuerOf('https://id.example.com');
const other = await issuerOf('https://other.example.com', { namesKeys: false });
const lasting = await issuerOf('https://lasting.example.com');

const proxy = proxyForSuite(upstream, {
  plans: { small: stillPlan(50), team: stillPlan(5) },
  proxy: {
    clients: [
      { name: 'jwt', jwt: { ...main.rule, planClaim: 'app_metadata.plan' } },
      { jwt: { ...other.rule, planClaim: 'https://example.com/app.plan' }, plan: 'small' },
      {
        name: 'staff',
        jwt: {
          ...lasting.rule,
          audience: ['a', 'shop'],
          allowNoExpiry: true,
          tenantClaim: 'org.id',
          tenantPlanClaim: 'org.plan',
        },
      },
    ],
  },
});

/** The status of a refusal, or else the client's id and the capacity of its emptiest bucket. */
async function seenAs(headers) {
  const { status, cost } = await proxy.anonymous.query('{ books(first: 1) { title } }', {}, await headers);
  if (status !== 200) return status;
  return [upstream.received.at(-1).headers['x-client-id'], cost.throttleStatus.maximumAvailable];
}

test('a plan claim may be nested, or have dots in its name', async () => {
  expect(await seenAs(main.token({ sub: 'a', app_metadata: { plan: 'pro' } }))).toEqual(['jwt:a', 20_000]);
  expect(await seenAs(main.token({ sub: 'b', 'app_metadata.plan': 'free' }))).toEqual(['jwt:b', 2000]);
  for (const claims of [
    { 'https://example.com/app.plan': 'pro' },
    { 'https://example.com/app': { plan: 'pro' } },
  ])
    expect((await seenAs(other.token({ sub: 'c', ...claims })))[1]).toBe(20_000);
});

test("two issuers' equal subjects are two clients, and a rule's plan stands in for an unknown one", async () => {
  expect(await seenAs(main.token())).toEqual(['jwt:42', 6000]);
  expect(await seenAs(other.token({ 'https://example.com/app.plan': 'constructor' }))).toEqual([
    expect.stringMatching(/^jwt\.[\da-f]{8}:42$/),
    50,
  ]);
  expect(await seenAs(lasting.token({ iss: main.rule.issuer }))).toBe(401);
  expect(await seenAs(main.token({ iss: 'https://unknown.example.com' }))).toBe(401);
});

test('with no aud, the audience is looked for in client_id', async () => {
  expect(await seenAs(main.token({ aud: undefined, client_id: 'shop' }))).toEqual(['jwt:42', 6000]);
  for (const claims of [
    { aud: undefined },
    { aud: undefined, client_id: 'x' },
    { aud: 'x', client_id: 'shop' },
  ])
    expect(await seenAs(main.token(claims))).toBe(401);
});

test("the issuer's clock may be a little off", async () => {
  expect(await seenAs(main.token({ nbf: inSeconds(2), iat: inSeconds(2) }))).toEqual(['jwt:42', 6000]);
  expect(await seenAs(main.token({ nbf: inSeconds(60) }))).toBe(401);
  expect(await seenAs(main.token({ exp: inSeconds(-6) }))).toBe(401);
});

test('a token with no exp needs allowNoExpiry', async () => {
  expect(await seenAs(main.token({ exp: undefined }))).toBe(401);
  expect(await seenAs(lasting.token({ exp: undefined }))).toEqual(['staff:42', 6000]);
});

test('a key that was rotated a moment ago is accepted, with or without a kid', async () => {
  const rotated = async (issuer) => {
    await seenAs(issuer.token());
    await issuer.rotate();
    return (await proxy.anonymous.query('{ __typename }', {}, await issuer.token())).status;
  };
  expect(await Promise.all([main, other].map(rotated))).toEqual([200, 200]);
});

test('made-up key ids share a fetch of the keys', async () => {
  const tokens = await Promise.all(times(30, (n) => lasting.token({}, { kid: `made-up-${n}` })));
  const [before, startedAt] = [lasting.server.received.length, performance.now()];
  expect(new Set(await Promise.all(tokens.map(seenAs)))).toEqual(new Set([401]));
  expect(lasting.server.received.length - before).toBeLessThanOrEqual(
    2 + (performance.now() - startedAt) / 1000,
  );
});

test('claims name a tenant and its plan', async () => {
  expect(await seenAs(lasting.token({ org: { id: 7, plan: 'team' } }))).toEqual([
    'tenant:staff:7/staff:42',
    5,
  ]);
  expect(await seenAs(lasting.token({ org: { id: ['a', 'b'] } }))).toBe(401);
});
