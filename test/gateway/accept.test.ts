import { useDeferStream } from '@graphql-yoga/plugin-defer-stream';
import { createSchema } from 'graphql-yoga';
import { request } from 'undici';
import { expect, test, vi } from 'vitest';
import { createGateway } from '../../src/gateway/index.ts';
import { appForSuite } from '../support/app.ts';
import { scriptedProxy } from '../support/upstreams.ts';

const [PLAIN, NEWER] = ['application/json', 'application/graphql-response+json'];
const [EVENTS, PARTS] = ['text/event-stream', 'multipart/mixed'];
const DEFERRED = '{ ... @defer { shop } }';

const schema = createSchema({
  typeDefs: 'type Query { shop: String } type Subscription { sold: Int }',
  resolvers: {
    Query: { shop: () => 'Café' },
    Subscription: {
      sold: {
        async *subscribe() {
          yield { sold: 1 };
        },
      },
    },
  },
});
const app = appForSuite({
  policy: { limits: { maxBatchSize: 2 } },
  create: (options) => createGateway({ ...options, schema, plugins: [useDeferStream()] }),
});

async function answerTo({ headers, statusCode, body }) {
  return {
    status: statusCode,
    type: headers['content-type'].split(';')[0],
    headers,
    text: await body.text(),
  };
}

const post = (accept, body) =>
  request(app.endpoint, {
    method: 'POST',
    headers: { 'content-type': PLAIN, accept },
    body: JSON.stringify(body),
  }).then(answerTo);

test.for([
  [undefined, PLAIN],
  ['*/*', PLAIN],
  [`*/*, ${NEWER}`, PLAIN],
  [`${PLAIN}, ${NEWER}`, PLAIN],
  [`${NEWER}, ${PLAIN}`, NEWER],
  [`${NEWER},${PLAIN};q=0.9`, NEWER],
  [`${NEWER}, application/graphql+json, ${PLAIN}, ${EVENTS}, ${PARTS}`, NEWER],
  [`${PARTS};deferSpec=20220824,${NEWER},${PLAIN};q=0.9`, NEWER],
  [`${PARTS};deferSpec=20220824,${PLAIN};q=0.9`, PLAIN],
  [`${PLAIN}, text/javascript, */*; q=0.01`, PLAIN],
  ['text/html, image/gif, *; q=.2, */*; q=.2', PLAIN],
  [`${PLAIN};q=0.9, ${NEWER}`, NEWER],
  [`${NEWER};q=0.5, ${PLAIN}; charset=UTF-8`, PLAIN],
  [`${NEWER.toUpperCase()} ; Q=0, */*`, PLAIN],
  [`*/*, ${PLAIN};q=0`, NEWER],
  [`${EVENTS};q=0.5, ${PLAIN};q=0.5`, PLAIN],
  [`${PLAIN};q=0.5, ${EVENTS}`, EVENTS],
  ['application/*;q=0, text/*', EVENTS],
  [`${PLAIN};q=0.5, ${PARTS}`, PARTS],
  [`${EVENTS}, ${PARTS};q=0.5`, EVENTS],
  [`${NEWER};q=high, ${PLAIN};q=0.9`, NEWER],
  [`${NEWER};q=0`, PLAIN],
  [`${EVENTS};q=0`, PLAIN],
  [',;q=,"', PLAIN],
])('a query that accepts %s gets %s', async ([accept, type]) => {
  expect(await post(accept, { query: '{ shop }' })).toMatchObject({
    status: 200,
    type,
    text: expect.stringContaining('{"data":{"shop":"Café"}'),
  });
});

test('a single part is framed as Yoga frames it', async () => {
  const framing = async (accept) => {
    const { headers, text } = await post(accept, { query: '{ shop }' });
    const [before, json, after] = text.split(/(\{.*\})/);
    const sized = before.replace(`Length: ${Buffer.byteLength(json)}\r`, 'Length: right\r');
    return [headers['content-type'], sized, after];
  };
  expect(await framing(`${PLAIN};q=0, ${PARTS}`)).toEqual(await framing(PARTS));
});

test.for([
  [`${PLAIN};q=0.9, ${NEWER}`, 400, NEWER],
  [`${NEWER};q=0.9, ${PLAIN}`, 200, PLAIN],
  [`${EVENTS}, ${NEWER};q=0.9`, 400, NEWER],
])('an invalid query that accepts %s gets %i, in %s', async ([accept, status, type]) => {
  expect(await post(accept, { query: '{ nothing }' })).toMatchObject({ status, type });
});

test('a batch is JSON even if a stream is preferred', async () => {
  expect((await post(`${EVENTS}, ${PLAIN};q=0.9`, [{ query: '{ shop }' }])).type).toBe(PLAIN);
});

test.for([
  ['*/*', 200, PARTS],
  [`${PARTS};deferSpec=20220824,${PLAIN};q=0.9`, 200, PARTS],
  [`${PARTS};q=0.5, ${EVENTS}`, 200, EVENTS],
  [`*/*, ${PARTS};q=0`, 200, EVENTS],
  [`${PLAIN}, ${PARTS};q=0`, 406, PLAIN],
])('@defer that accepts %s gets %i, in %s', async ([accept, status, type]) => {
  const { headers, ...answer } = await post(accept, { query: DEFERRED });
  expect(answer).toMatchObject({ status, type });
  // The line is written when the stream has been closed and charged.
  await vi.waitFor(() =>
    expect(app.logs.find(({ requestId }) => requestId === headers['x-request-id'])).toHaveProperty('charged'),
  );
});

test.for([
  [undefined, 200, EVENTS],
  [`${PARTS}, ${PLAIN}, text/*;q=0.1`, 200, EVENTS],
  [`${PLAIN}, ${EVENTS};q=0`, 400, PLAIN],
  [`*/*, ${EVENTS};q=0`, 400, PLAIN],
])('a subscription that accepts %s gets %i, in %s', async ([accept, status, type]) => {
  expect(await post(accept, { query: 'subscription { sold }' })).toMatchObject({ status, type });
});

test.for([
  ['text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'text/html'],
  ['*/*', PLAIN],
  ['text/*', EVENTS],
  [`${PLAIN}, text/html;q=0.1`, PLAIN],
  ['text/html;q=0', PLAIN],
])('a GET that accepts %s gets %s', async ([accept, type]) => {
  const response = await request(`${app.endpoint}?query={shop}`, { headers: { accept } });
  expect((await answerTo(response)).type).toBe(type);
});

test('the proxy leaves the choice of a type to its upstream', async () => {
  const proxy = await scriptedProxy({ proxy: { transparent: false } });
  const sent = ['*/*', `${NEWER};q=0, */*`, `${NEWER};q=0.5, ${PLAIN}`, `${PLAIN};q=0.5, ${NEWER}`];
  for (const accept of sent) await proxy.anonymous.query('{ books(first: 1) { title } }', {}, { accept });
  expect(proxy.received.map(({ headers }) => headers.accept)).toEqual(sent);
});
