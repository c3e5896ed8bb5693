import { writeFileSync } from 'node:fs';
import { getIntrospectionQuery, NoSchemaIntrospectionCustomRule, printSchema } from 'graphql';
import { useServer } from 'graphql-ws/use/ws';
import { createSchema, createYoga } from 'graphql-yoga';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { upstreamSchema } from '../../src/proxy/upstream-schema.ts';
import { newDatabase } from '../support/app.ts';
import { clientOf } from '../support/client.ts';
import { fileWith, serve } from '../support/command.ts';
import { startPostgres } from '../support/postgres.ts';
import { programs } from '../support/programs.ts';
import { listening, proxyTo, SHOP } from '../support/upstreams.ts';
import { WAYS_IN } from '../support/ways-in.ts';

const BOOKS = '{ books(first: 2) { title } }';
const TERMS = { since: '2020-01-01', sunset: '2020-06-01', link: 'https://example.com/moved' };
const yogaOf = (typeDefs, plugins = []) =>
  createYoga({
    schema: createSchema({ typeDefs, resolvers: { Query: { books: () => [{ title: 'Beans' }] } } }),
    plugins,
    batching: true,
    logging: false,
  });
const readiness = ({ url }) => clientOf(`${url}/health/ready`).get({});
const weightsOf = ({ endpoint }) => clientOf(`${endpoint}/weights`).get({});
const warningsOf = ({ logs }) => logs.filter(({ level }) => level === 'warn').map(({ reason }) => reason);

describe('hidden fields', () => {
  const SDL = `
    directive @inaccessible on FIELD_DEFINITION | OBJECT | ARGUMENT_DEFINITION | ENUM_VALUE | INPUT_FIELD_DEFINITION
    type Query { books(first: Int, sort: Sort, where: Where, secretArg: Int @inaccessible): [Book], query: Query, found: Found }
    type Book { title: String, secretCost: Int @inaccessible, plan: SecretPlan @inaccessible }
    type SecretPlan @inaccessible { id: ID }
    union Found = Book | SecretPlan
    enum Sort { NEW, SECRET_RANK @inaccessible }
    input Where { title: String, secretFlag: Boolean @inaccessible }`;
  const TYPOS = [
    { query: '{ books { secretCos } }' },
    { query: '{ books(secretAr: 1) { title } }' },
    { query: '{ found { ... on SecretPla { id } } }' },
    { query: 'query ($s: Sort) { books(sort: $s) { title } }', variables: { s: 'SECRET_RAN' } },
    { query: 'query ($w: Where) { books(where: $w) { title } }', variables: { w: { secretFla: true } } },
  ];
  async function expectNoSuggestions({ anonymous }) {
    for (const typo of TYPOS) {
      const { text, code, cost } = await anonymous.post(typo);
      expect([code, cost.charged]).toEqual(['GRAPHQL_VALIDATION_FAILED', 1]);
      expect(text).not.toContain('Did you mean');
    }
  }

  test('that are @inaccessible are never shown, even by an upstream that shows them', async () => {
    const { url } = await listening(yogaOf(SDL));
    const proxy = await proxyTo(url, { schema: fileWith(SDL, 'shop.graphql') });
    const weights = await weightsOf(proxy);
    const introspection = await proxy.anonymous.query(getIntrospectionQuery());
    for (const { text } of [weights, introspection]) {
      expect(text).toContain('title');
      expect(text).not.toMatch(/secret/i);
    }
    await expectNoSuggestions(proxy);
    expect((await proxy.anonymous.query('{ books { titl } }')).error.message).toContain(
      'Did you mean "title"?',
    );
    expect((await proxy.anonymous.query('{ books { secretCost } }')).code).toBe('GRAPHQL_VALIDATION_FAILED');

    const mixed = `{ books { title } ...F } fragment F on Query {
      a: __type(name: "SecretPlan") { kind } b: __type(name: "Sort") { enumValues { name } } }`;
    expect((await proxy.anonymous.query(mixed)).data).toEqual({
      books: [{ title: 'Beans' }],
      a: null,
      b: { enumValues: [{ name: 'NEW' }] },
    });
    const nested = await proxy.anonymous.query('{ query { __schema { types { name } } } }');
    expect(nested.error.message).toContain('only at the root');
  });

  test.for([true, false])('are not shown on any way in, with transparent: %s', async (transparent) => {
    const yoga = yogaOf(SDL);
    const { url, server } = await listening(yoga);
    useServer({ schema: yoga.getEnveloped().schema }, new WebSocketServer({ server }));
    const proxy = await proxyTo(url, {
      schema: fileWith(SDL, 'shop.graphql'),
      policy: { proxy: { transparent } },
    });
    for (const [way, send] of Object.entries(WAYS_IN)) {
      const text = JSON.stringify((await send(proxy.endpoint, {}, { query: getIntrospectionQuery() })).body);
      expect([text.includes('"title"'), /secret/i.test(text)], way).toEqual([true, false]);
    }
    const deferred = await proxy.anonymous.query('{ ... @defer { __schema { types { name } } } }');
    expect(deferred.error.message).toContain('with no @defer');
  });

  test('are not left to the upstream in observe mode, as other invalid queries are', async () => {
    const { url } = await listening(yogaOf(SDL));
    const observing = (sdl) =>
      proxyTo(url, { schema: fileWith(sdl, 'shop.graphql'), policy: { mode: 'observe' } });
    const query = '{ books { secretCost } }';
    expect((await (await observing(SDL)).anonymous.query(query)).code).toBe('GRAPHQL_VALIDATION_FAILED');

    const stale = await observing(SHOP);
    expect((await stale.anonymous.query(query)).data).toEqual({ books: [{ secretCost: null }] });
    const unread = await stale.anonymous.post(query, { 'content-type': 'application/graphql' });
    expect(unread.data).toEqual({ books: [{ secretCost: null }] });
    expect(await stale.usageOf('anonymous', 'refusals { outcome reason }')).toEqual({
      refusals: ['BAD_REQUEST', 'GRAPHQL_VALIDATION_FAILED'].map((reason) => ({
        outcome: 'OBSERVED',
        reason,
      })),
    });
  });

  test('of an upstream with introspection off are never shown', async () => {
    const off = { onValidate: ({ addValidationRule }) => addValidationRule(NoSchemaIntrospectionCustomRule) };
    const { url } = await listening(yogaOf(SDL, [off]));
    // One field stays marked, so that the proxy has an introspection of its own to give away.
    const schema = fileWith(
      SDL.replace(/(?<!directive|plan: SecretPlan) @inaccessible/g, ''),
      'shop.graphql',
    );
    const proxy = await proxyTo(url, { schema });
    expect((await weightsOf(proxy)).status).toBe(403);
    expect((await proxy.anonymous.query(getIntrospectionQuery())).data).toBeUndefined();
    await expectNoSuggestions(proxy);
  });

  test.for([
    [
      'url: "https://specs.apollo.dev/federation/v2.3", import: [{ name: "@inaccessible", as: "@private" }]',
      'private',
    ],
    ['url: "https://specs.apollo.dev/federation/v2.3"', 'federation__inaccessible'],
    ['url: "https://specs.apollo.dev/federation/v2.3", as: "fed"', 'fed__inaccessible'],
    ['url: "https://specs.apollo.dev/inaccessible/v0.2", as: "hidden"', 'hidden'],
  ])('are found under @link(%s)', ([link, name]) => {
    const sdl = `extend schema @link(${link}) type Query { a: Int, b: Int @${name} }
      enum join__Graph { BILLING } type Old { id: ID } extend type Old @${name}`;
    const printed = printSchema(upstreamSchema(sdl, 'shop.graphql'));
    expect(printed.replace(/directive @(defer|stream).*\n\n/g, '')).toBe('type Query {\n  a: Int\n}');
  });
});

test('a field that the policy names may leave the schema, and deprecations outlive a refresh', async () => {
  const settings = {
    pricing: {
      weights: { 'Query.locked': 5, 'Query.missing': 7 },
      listSizes: { 'Query.books': { slicingArguments: ['old'] } },
    },
    fieldLimits: { 'Query.locked': { calls: 1, seconds: 1 } },
    deprecations: { 'Query.locked': TERMS, 'Book.title': TERMS },
  };
  const [schema, CONFIG_FILE] = [fileWith(SHOP, 'shop.graphql'), fileWith(settings, 'policy.yaml')];
  const { url } = await listening(yogaOf(SHOP));
  const running = await proxyTo(url, { schema, env: { CONFIG_FILE } });
  writeFileSync(schema, SHOP.replace('locked: Book', 'added: Int').replace(', old: Int @deprecated', ''));
  await running.reload();

  for (const proxy of [running, await proxyTo(url, { schema, env: { CONFIG_FILE } })]) {
    expect(warningsOf(proxy).sort()).toEqual([
      'The list size of Query.books names "old", which it does not take.',
      'deprecations: the schema has no "Query.locked".',
      'fieldLimits: the schema has no root field "Query.locked".',
      'pricing.weights: the schema has no "Query.locked".',
    ]);
    const { headers, cost } = await proxy.anonymous.query(BOOKS);
    expect([headers.has('sunset'), cost.requestedQueryCost]).toEqual([true, 2]);
    expect((await weightsOf(proxy)).body).toMatchObject({
      'Query.added': {},
      'Query.missing': { weight: 7 },
    });
  }

  writeFileSync(CONFIG_FILE, JSON.stringify({ ...settings, mode: 'observe' }));
  await running.reload();
  expect(running.services.policy.mode).toBe('observe');
});

describe('an upstream that is down at the start', () => {
  test('is waited for, with a free 503 and not ready', async () => {
    let answer = (_, res) => res.writeHead(502).end('Bad gateway');
    const { url } = await listening((req, res) => answer(req, res));
    const CONFIG_FILE = fileWith({ deprecations: { 'Book.title': TERMS } }, 'policy.yaml');
    const policy = {
      proxy: { schemaRefreshSeconds: 0.05 },
      persisted: { manifests: [fileWith({ a1: BOOKS })] },
    };
    const proxy = await proxyTo(url, { policy, env: { CONFIG_FILE } });
    const { status, headers, cost } = await proxy.anonymous.query(BOOKS);
    expect([status, headers.get('retry-after'), cost.charged, proxy.hasSchema()]).toEqual([
      503,
      '1',
      0,
      false,
    ]);
    expect(await readiness(proxy)).toMatchObject({
      status: 503,
      body: { database: 'up', schema: 'waiting' },
    });
    writeFileSync(CONFIG_FILE, 'pricing: { weights: { Book: 4 } }');
    await proxy.reload();

    answer = yogaOf(SHOP);
    await vi.waitFor(async () => expect((await readiness(proxy)).status).toBe(200), 10_000);
    expect((await proxy.anonymous.post({ documentId: 'a1' })).cost.requestedQueryCost).toBe(8);
    const problems = proxy.logs.filter(({ level, requestId }) => level !== 'info' && !requestId);
    expect(problems.map(({ msg }) => msg)).toEqual(["Waiting for the upstream's schema"]);
  });

  test('does not keep SIGTERM from stopping the proxy, even if it then stays silent', async () => {
    const { url, port, stop } = await listening(() => {});
    stop();
    const proxy = await serve(await newDatabase(), ['proxy', '--upstream', `${url}?key=hunter2`]);
    await new Promise((isAsked) => listening(isAsked, port));
    expect(await proxy.end('SIGTERM')).toBe(0);
    expect(proxy.output()).toContain('Cannot reach');
    expect(proxy.output()).not.toContain('hunter2');
  });

  test('is not one that refuses to show its schema', async () => {
    const { url } = await listening((_, res) => res.writeHead(401).end());
    await expect(proxyTo(url)).rejects.toThrow('answered 401');
  });
});

test.skipIf(!programs.postgres)('with PostgreSQL down, the proxy serves and is ready', async () => {
  const { url } = await listening(yogaOf(SHOP));
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const proxy = await proxyTo(url, { env: { DATABASE_URL: postgres.url } });
  await postgres.stop();
  expect((await proxy.anonymous.query(BOOKS)).data).toEqual({ books: [{ title: 'Beans' }] });
  expect(await readiness(proxy)).toMatchObject({ status: 200, body: { status: 'ready', database: 'down' } });
});
