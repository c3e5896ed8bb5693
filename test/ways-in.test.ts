// The same request gets the same verdict and the same charge, however it comes and whatever executes it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { useServer } from 'graphql-ws/use/ws';
import { createSchema, createYoga } from 'graphql-yoga';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { createGateway } from '../src/gateway/index.ts';
import { sha256 } from '../src/platform/secrets.ts';
import { startApp, stillPlan } from './support/app.ts';
import { times } from './support/client.ts';
import { fileWith } from './support/command.ts';
import { startProxy } from './support/upstreams.ts';
import { WAYS_IN } from './support/ways-in.ts';

const shelf = (_, { first }) => times(Math.max(0, Math.min(3, first)), () => ({ title: 'Emma' }));
const schema = () =>
  createSchema({
    typeDefs: `
      type Query { books(first: Int): [Book], echo(text: String): String, limited: Int, secret: Int }
      type Mutation { buy: Int, secret: Int }
      type Subscription { sold: Book }
      type Book { title: String, sequel: Book }`,
    resolvers: {
      Query: { books: shelf, echo: (_, { text }) => text },
      Subscription: {
        sold: {
          async *subscribe() {
            yield { sold: {} };
          },
        },
      },
    },
  });

const BOOKS = '{ books(first: 10) { title } }';
const SIZED = 'query ($n: Int) { books(first: $n) { title } }';
const POLICY = {
  plugins: [`${import.meta.dirname}/gateway/plugins/no-secrets.mjs`],
  limits: { maxDepth: 3, maxPageSize: 500, maxDocumentBytes: 200, maxBatchSize: 10 },
  fieldLimits: { 'Query.limited': { calls: 1, seconds: 60 } },
};

const served = (params, charged, more) => ({ params, charged, status: 200, ...more });
/** A limit is enforced only in `enforce`. */
const limited = (params, code, status, charged, more) => ({ params, code, status, charged, ...more });
const refused = (...given) => ({ ...limited(...given), isFinal: true });
const invalid = (params, code = 'GRAPHQL_VALIDATION_FAILED') => refused(params, code, 200, 1);

/** `status` is that of the ways that have one. `reason` is the ledger's, if it is not the code. */
const CASES = {
  'a query, with a refund': served({ query: BOOKS }, 3),
  variables: served({ query: SIZED, variables: { n: 2 } }, 2),
  'an empty list of variables': served({ query: BOOKS, variables: [] }, 3, {
    not: 'a socket',
    notInShadow: true,
  }),
  'one of two operations': served({ query: `query A { echo } query B ${BOOKS}`, operationName: 'B' }, 3),
  'a string that looks like a directive': served({ query: '{ echo(text: "me@stream.example") }' }, 1),
  'a mutation': served({ query: 'mutation { buy }' }, 10, { not: 'GET' }),
  'a new persisted query': served(
    { query: BOOKS, extensions: { persistedQuery: { version: 1, sha256Hash: sha256(BOOKS) } } },
    3,
  ),
  'a trusted document': served({ documentId: 'shelf' }, 3, { notInShadow: true }),

  'a price past the limit': limited({ query: SIZED, variables: { n: 101 } }, 'MAX_COST_EXCEEDED', 200, 1),
  'a query that is too deep': limited(
    { query: '{ books(first: 1) { sequel { sequel { title } } } }' },
    'MAX_DEPTH_EXCEEDED',
    200,
    1,
  ),
  'a negative page size': limited({ query: SIZED, variables: { n: -1 } }, 'INVALID_PAGE_SIZE', 200, 1),
  'a page past the limit': limited({ query: SIZED, variables: { n: 501 } }, 'INVALID_PAGE_SIZE', 200, 1),
  'too many calls of a field': limited({ query: '{ a: limited b: limited }' }, 'MAX_COST_EXCEEDED', 200, 1, {
    reason: 'Query.limited',
  }),
  'too few points': limited({ query: BOOKS }, 'RATE_LIMITED', 429, 0, {
    plan: stillPlan(12),
    spent: 3,
    reason: 'points',
  }),
  'a spent quota': limited({ query: BOOKS }, 'QUOTA_EXCEEDED', 429, 0, {
    plan: { dailyQuota: 12 },
    spent: 3,
    reason: 'daily',
  }),
  'too many requests at once': limited({ query: BOOKS }, 'TOO_MANY_IN_FLIGHT', 429, 0, {
    plan: { maxInFlight: 0 },
    reason: 'in-flight',
  }),
  'a text on a plan for trusted documents': limited({ query: SIZED }, 'PERSISTED_QUERY_REQUIRED', 200, 1, {
    plan: { persistedOnly: true },
  }),

  'a syntax error': invalid({ query: '{' }, 'GRAPHQL_PARSE_FAILED'),
  'an unknown field': invalid({ query: '{ shelves }' }),
  'an unknown operation': invalid({ query: BOOKS, operationName: 'Other' }),
  'a page size that is no number': invalid({ query: SIZED, variables: { n: {} } }, expect.any(String)),
  'a field that a plugin rejects': invalid({ query: '{ secret }' }),
  'a mutation that a plugin rejects': { ...invalid({ query: 'mutation { secret }' }), not: 'GET' },
  'a document that is too large': invalid({ query: BOOKS.padEnd(201) }, 'DOCUMENT_TOO_LARGE'),
  'an unknown document': invalid({ documentId: 'none' }, 'PERSISTED_QUERY_NOT_FOUND'),
  'a mutation by GET': refused({ query: 'mutation { buy }' }, 'BAD_REQUEST', 405, 1, { only: 'GET' }),
  'a mutation with a key for reading': refused({ query: 'mutation { buy }' }, 'INSUFFICIENT_SCOPE', 403, 0, {
    scope: 'READ',
    not: 'GET',
  }),
  'a suspended client': refused({ query: BOOKS }, 'CLIENT_SUSPENDED', 403, 0, { isSuspended: true }),
};

let upstream;
beforeAll(async () => {
  const server = createServer(createYoga({ schema: schema(), batching: true, logging: false }));
  const sockets = new WebSocketServer({ server });
  useServer({ schema: schema() }, sockets);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  upstream = `http://127.0.0.1:${server.address().port}/graphql`;
  return () => server.close().closeAllConnections();
});

const serve = (policy) =>
  startApp({
    policy,
    hasWorker: false,
    create: (options) => createGateway({ ...options, schema: schema() }),
  });
const proxy = (policy) => startProxy(upstream, { policy, hasWorker: false });
const SERVERS = [
  ['serve', 'enforce', serve],
  ['the proxy', 'enforce', proxy],
  ['the proxy with a list of headers', 'enforce', proxy, { proxy: { transparent: false } }],
  ['serve', 'observe', serve],
  ['the proxy', 'observe', proxy],
  ['the proxy', 'shadow', proxy],
];

describe.for(SERVERS)('%s, in %s mode', ([, mode, start, settings]) => {
  let app;
  beforeAll(async () => {
    const persisted = { manifests: [fileWith({ shelf: BOOKS })] };
    app = await start({ ...POLICY, persisted, mode, ...settings });
  });
  afterAll(() => app.stop());

  async function callerFor({ plan, spent, scope, isSuspended }) {
    const partner = await app.partner({ ...stillPlan(100), ...plan });
    if (spent) await partner.query(BOOKS);
    if (spent) await expect.poll(() => app.usageOf(partner.id, 'points')).toEqual({ points: spent });
    if (isSuspended) await app.updatePartner(partner.id, { suspended: true });
    if (!scope) return partner;
    const { createApiKey } = await app.admin.data(
      `mutation { createApiKey(partnerId: "${partner.id}", scope: ${scope}) { secret } }`,
    );
    return { id: partner.id, headers: { 'x-api-key': createApiKey.secret } };
  }

  async function expectVerdict(way, given) {
    const { params, code, status, charged, isFinal, spent = 0, reason = code } = given;
    const { id, headers } = await callerFor(given);
    const sending = WAYS_IN[way](app.endpoint, headers, params);
    // The upstream closes a socket at a syntax error.
    const answer = await (mode === 'shadow' && isFinal ? sending.catch(() => ({ body: {} })) : sending);
    const isRefused = code && (mode === 'enforce' || (mode === 'observe' && isFinal));
    const outcome = !isRefused ? 'OBSERVED' : status === 429 ? 'THROTTLED' : 'REFUSED';

    const { data, errors, extensions, isErrorMessage } = answer.body;
    if (isRefused) expect([errors[0].extensions.code, data], way).toEqual([code, undefined]);
    else if (!isFinal) expect([errors, data], way).toEqual([undefined, expect.any(Object)]);
    if (answer.status && (isRefused || !isFinal)) expect(answer.status, way).toBe(isRefused ? status : 200);
    // The protocol's message for an invalid document has room only for errors.
    if (mode === 'shadow' || isErrorMessage) expect(extensions?.cost, way).toBeUndefined();
    else expect(extensions.cost.charged, way).toBe(charged);

    await expect
      .poll(() => app.usageOf(id, 'points refusals { outcome reason }'), { message: way, timeout: 10_000 })
      .toEqual({ points: spent + charged, refusals: code ? [{ outcome, reason }] : [] });
  }

  // In shadow mode the upstream gets these as they were sent, and refuses them.
  const cases = Object.entries(CASES).filter(([, it]) => !(it.notInShadow && mode === 'shadow'));
  test.for(cases)('%s', async ([, given]) => {
    const ways = Object.keys(WAYS_IN).filter((way) => way !== given.not && way === (given.only ?? way));
    await Promise.all(ways.map((way) => expectVerdict(way, given)));
  });
});
