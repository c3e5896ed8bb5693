import { EventEmitter, on, once } from 'node:events';
import { createClient } from 'graphql-sse';
import { createHandler } from 'graphql-sse/lib/use/http';
import { useServer } from 'graphql-ws/use/ws';
import { createSchema } from 'graphql-yoga';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { stillPlan } from '../support/app.ts';
import { fileWith } from '../support/command.ts';
import { listening, proxyTo, SHOP } from '../support/upstreams.ts';

const BOOKS = '{ books(first: 10) { title } }';
const SOLD = 'subscription { sold { title } }';

async function shopBehind(policy) {
  const sales = new EventEmitter();
  const resolvers = {
    Query: { books: () => [{ title: 'Emma' }, { title: 'Café' }] },
    Subscription: { sold: { subscribe: () => on(sales, 'sale'), resolve: ([book]) => book } },
  };
  const schema = createSchema({ typeDefs: SHOP, resolvers });
  const { url, server } = await listening(createHandler({ schema }));
  useServer({ schema }, new WebSocketServer({ server }));
  return {
    ...(await proxyTo(url, { policy, schema: fileWith(SHOP, 'shop.graphql') })),
    sell: () => sales.emit('sale', { title: 'Emma' }),
    subscribersAre: (count) =>
      expect.poll(() => sales.listenerCount('sale'), { timeout: 10_000 }).toBe(count),
  };
}

function sseClient({ endpoint }, { headers }, singleConnection) {
  const client = createClient({
    url: endpoint,
    headers,
    singleConnection,
    lazy: !singleConnection,
    retryAttempts: 0,
    onNonLazyError() {},
  });
  onTestFinished(() => client.dispose());
  return (query) => client.iterate({ query });
}

describe.for([
  ['transparent', {}],
  ['allow-list', { proxy: { transparent: false } }],
  ['shadow', { mode: 'shadow' }],
])('graphql-sse, in %s mode', ([, policy]) => {
  test('runs and charges a query and a subscription on a single connection', async () => {
    const shop = await shopBehind(policy);
    const partner = await shop.partner();
    const run = sseClient(shop, partner, true);
    // The PUT and the GET cost a point each.
    await expect.poll(() => shop.metrics()).toContain('status="201"');
    const events = run(SOLD);
    const first = events.next();
    await shop.subscribersAre(1);
    expect((await run(BOOKS).next()).value.data.books).toEqual([{ title: 'Emma' }, { title: 'Café' }]);
    shop.sell();
    expect((await first).value.data).toEqual({ sold: { title: 'Emma' } });
    await expect
      .poll(() => shop.usageOf(partner.id, 'points'))
      .toMatchObject({ points: expect.toSatisfy((it) => it >= 5) });
    await events.return();
    await shop.subscribersAre(0);
  });
});

test('on a single connection, a subscription ends when the budget does, and the stream stays open', async () => {
  const shop = await shopBehind({});
  const events = sseClient(shop, await shop.partner(stillPlan(4)), true)(SOLD);
  const first = events.next();
  await shop.subscribersAre(1);
  shop.sell();
  expect((await first).value.extensions.cost).toMatchObject({
    charged: 1,
    throttleStatus: { currentlyAvailable: 0 },
  });
  shop.sell();
  expect((await events.next()).value.errors[0].extensions.code).toBe('RATE_LIMITED');
  expect((await events.next()).done).toBe(true);
  await shop.subscribersAre(0);
  expect(shop.controlPlane.openStreams()).toBe(1);
});

test('an operation for a stream that this instance does not hold is refused, since it could not be metered', async () => {
  const { anonymous } = await shopBehind({});
  const params = { query: SOLD, extensions: { operationId: '1' } };
  expect((await anonymous.post(params, { 'x-graphql-event-stream-token': 'other' })).status).toBe(409);
});

test('a validation error reaches a graphql-sse client as a result', async () => {
  const shop = await shopBehind({});
  const { value } = await sseClient(shop, {}, false)('{ shelves }').next();
  expect(value.errors[0].extensions.code).toBe('GRAPHQL_VALIDATION_FAILED');
});

test('on graphql-ws, an invalid document gets an error message, and a repeated id closes with 4409', async () => {
  const shop = await shopBehind({});
  const socket = new WebSocket(shop.endpoint.replace('http', 'ws'), 'graphql-transport-ws');
  onTestFinished(() => socket.terminate());
  const send = (message) => socket.send(JSON.stringify(message));
  const reply = async () => JSON.parse((await once(socket, 'message'))[0]);
  await once(socket, 'open');
  send({ type: 'connection_init' });
  await reply();
  send({ type: 'subscribe', id: '1', payload: { query: '{ shelves }' } });
  expect(await reply()).toMatchObject({
    type: 'error',
    id: '1',
    payload: [{ message: expect.stringContaining('shelves') }],
  });
  for (const _ of [1, 2]) send({ type: 'subscribe', id: '1', payload: { query: SOLD } });
  expect((await once(socket, 'close'))[0]).toBe(4409);
});
