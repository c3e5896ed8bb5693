import { request } from 'node:http';
import { sql } from 'drizzle-orm';
import { GraphQLError } from 'graphql';
import { createClient } from 'graphql-ws';
import { createSchema } from 'graphql-yoga';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { z } from 'zod';
import { createGateway, jobHandler } from '../../src/gateway/index.ts';
import { appForSuite, appForTest } from '../support/app.ts';
import { bearer, clientOf } from '../support/client.ts';

let orders = 0;
const schema = createSchema({
  typeDefs: `type Query { me: String, cookie: String } type Mutation { order: Int } type Subscription { sold: Int }`,
  resolvers: {
    Query: { me: (_, __, { name }) => name, cookie: (_, __, { request }) => request.headers.get('cookie') },
    Mutation: { order: () => ++orders },
  },
});
const CUSTOMERS = {
  named: { id: 'shop_1', plan: 'pro', user: 'Named' },
  own: { id: 'shop_2', plan: { capacity: 7, refillPerSecond: 1, maxQueryCost: 7 } },
  reserved: { id: 'prt_1' },
  suspended: { id: 'shop_3', isSuspended: true },
};
const terms = { since: '2020-01-01', sunset: '2020-06-01', link: 'https://example.com/moved' };
const app = appForSuite({
  policy: { deprecations: { '/v1/usage/budget': terms } },
  create: (options) =>
    createGateway({
      ...options,
      schema,
      context: ({ gateway }) => ({ name: gateway.client.user }),
      identify({ headers }) {
        const key = headers.get('X-Shop-Key');
        if (key === 'bad') throw new GraphQLError('No.', { extensions: { code: 'INVALID_CREDENTIAL' } });
        return CUSTOMERS[key];
      },
      resources: { '/v1/shops/:id': async (id) => ({ 1: { id }, 2: null })[id] },
      setup: ({ db }) => ({
        routes: { '/ping': async ({ res }) => res.end(String(await db.$count(sql`cafesocial.clients`))) },
      }),
    }),
});
const as = (key) => app.anonymous.with({ 'x-shop-key': key });

test("identify names a plan or brings its own, and the application's context sees the user", async () => {
  const [named, own] = [await as('named').query('{ me }'), await as('own').query('{ me }')];
  expect([named.data.me, ...[named, own].map(({ cost }) => cost.throttleStatus.maximumAvailable)]).toEqual([
    'Named',
    20_000,
    7,
  ]);
  expect(await app.usageOf('shop_2')).toMatchObject({ requests: 1, points: 1 });
});

test("identify may refuse, and a credential that is not the gateway's is left to the application", async () => {
  const foreign = app.anonymous.with({ ...bearer('theirs'), 'x-api-key': 'theirs' });
  const responses = await Promise.all(
    [as('bad'), as('suspended'), foreign].map((client) => client.query('{ me }')),
  );
  expect(responses.map(({ status }) => status)).toEqual([401, 403, 200]);
});

test('a mutation runs once for each Idempotency-Key', async () => {
  const order = () => as('named').query('mutation { order }', {}, { 'idempotency-key': 'k' });
  expect([(await order()).data, (await order()).data, orders]).toEqual([{ order: 1 }, { order: 1 }, 1]);
});

test("setup gets the stores, and adds the application's routes", async () => {
  expect(await (await fetch(`${app.url}/ping`)).text()).toBe('0');
});

test.for([
  ['https://evil.example.com', null],
  [undefined, 'session=1'],
])('a socket from the origin %s has the cookie %s', async ([origin, cookie]) => {
  class WithCookie extends WebSocket {
    constructor(url, protocol) {
      super(url, protocol, { origin, headers: { cookie: 'session=1' } });
    }
  }
  const client = createClient({ url: app.endpoint.replace('http', 'ws'), webSocketImpl: WithCookie });
  onTestFinished(() => client.dispose());
  expect((await client.iterate({ query: '{ cookie }' }).next()).value.data).toEqual({ cookie });
});

test('a usage route that is past its sunset is gone', async () => {
  const { status, headers } = await clientOf(`${app.url}/v1/usage/budget`, { 'x-shop-key': 'named' }).get({});
  expect([status, headers.has('sunset')]).toEqual([410, true]);
});

test('a Host with an impossible port is a bad request', async () => {
  const options = { headers: { host: 'localhost:99999' }, agent: false };
  const response = await new Promise((resolve) =>
    request(`${app.endpoint}?query={me}`, options, resolve).end(),
  );
  expect(response.resume().statusCode).toBe(400);
});

test('an Accept that matches nothing, and a parameter of no use, change nothing', async () => {
  const { status, data } = await app.anonymous.post(
    { query: '{ me }', id: 'Me' },
    { accept: 'text/plain', 'content-type': 'Application/JSON' },
  );
  expect([status, data]).toEqual([200, { me: null }]);
});

test("identify cannot name one of the gateway's own clients", async () => {
  expect((await as('reserved').query('{ me }')).status).toBe(503);
});

test('a resource that returns nothing is not found, and is not cached', async () => {
  const answers = await Promise.all([1, 2, 3].map((id) => fetch(`${app.url}/v1/shops/${id}`)));
  expect(answers.map(({ status, headers }) => `${status} ${headers.get('cache-control')}`)).toEqual([
    '200 public, max-age=300',
    '404 private, no-store',
    '404 private, no-store',
  ]);
});

test("an application's job runs in the gateway's worker", async () => {
  const greeted = [];
  const greet = { name: 'greet', lane: 'leased', payload: z.string() };
  const jobs = [jobHandler(greet, async (_, name) => greeted.push(name))];
  const { services } = await appForTest({
    create: (options) => createGateway({ ...options, schema, jobs, worker: true }),
  });
  await services.jobs.enqueue(services.db, greet, 'Ana');
  await vi.waitFor(() => expect(greeted).toEqual(['Ana']), 10_000);
});

test.for([
  [{ context: {}, setup: () => ({ context: {} }) }, '"context" is both an option'],
  [{ setup: () => ({ identity() {} }) }, 'unknown key "identity"'],
  [{ jobs: { greet() {} } }, 'expected a list'],
  [{ migrations: { name: 'shop', folder: './missing' } }, 'Cannot read the migrations in ./missing'],
])('a mistake in the application stops the start: %#', async ([given, message]) => {
  const create = (options) => createGateway({ ...options, schema, ...given });
  await expect(appForTest({ create })).rejects.toThrow(message);
});

test('its options are checked', async () => {
  await expect(createGateway({ schema, identity() {} })).rejects.toThrow('has no option "identity"');
  await expect(createGateway({})).rejects.toThrow('expected a GraphQLSchema');
  await expect(createGateway({ schema, env: {}, policy: { timeline: {} } })).rejects.toThrow(
    'timeline: unknown setting',
  );
});
