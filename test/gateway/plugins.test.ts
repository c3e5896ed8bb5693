import { mkdirSync } from 'node:fs';
import { relative } from 'node:path';
import { useReadinessCheck } from 'graphql-yoga';
import { expect, test, vi } from 'vitest';
import { appForSuite, appForTest, ROOMY_POLICY } from '../support/app.ts';
import { times } from '../support/client.ts';
import { fileWith } from '../support/command.ts';
import { openEvents } from '../support/events.ts';
import { temporaryFolder } from '../support/processes.ts';
import { socketTo } from '../support/sockets.ts';

const folder = temporaryFolder();
const plugins = ['max-aliases', 'response-cache'].map((name) =>
  relative(folder, `${import.meta.dirname}/plugins/${name}.mjs`),
);
const CONFIG_FILE = fileWith({ plugins, limits: { maxBatchSize: 2 } }, 'policy.json', folder);
const app = appForSuite({ env: { CONFIG_FILE } });

test('a plugin that uses onValidate refuses, by HTTP and over a socket, for 1 point each', async () => {
  const query = '{ a: __typename b: viewer { id } c: viewer { id } }';
  const refused = {
    errors: [{ message: expect.stringContaining('Aliases limit of 1') }],
    extensions: { cost: { charged: 1 } },
  };
  expect((await app.anonymous.query(query)).body).toMatchObject(refused);
  const partner = await app.partner();
  expect(await socketTo(app, partner.headers).query(query)).toMatchObject({
    errors: refused.errors,
    isErrorMessage: true,
  });
  expect(await app.usageOf(partner.id, 'points')).toEqual({ points: 1 });
});

test('a plugin that uses onExecute answers from its cache, and each caller sees its own budget', async () => {
  const query = '{ publicPosts(first: 7) { nodes { id } } }';
  const estimate = await app.anonymous.query(query, {}, { 'graphql-cost': 'estimate' });
  const partner = await app.partner({ capacity: 77, maxQueryCost: 77 });
  const [first, second] = [await app.anonymous.query(query), await partner.query(query)];
  expect([estimate.data, first.data, second.data]).toEqual([
    null,
    ...times(2, () => ({ publicPosts: { nodes: [] } })),
  ]);
  expect([first, second].map(({ body }) => body.extensions.responseCache.hit)).toEqual([false, true]);
  expect(second.cost).toMatchObject({ requestedQueryCost: 8, throttleStatus: { maximumAvailable: 77 } });
});

test('@defer is served in parts, however often it is sent', async () => {
  const { endpoint, anonymous, logs } = await appForTest({
    policy: { plugins: [`${import.meta.dirname}/plugins/defer.mjs`] },
  });
  const query = '{ ... @defer { user(id: "usr_900") { id } } }';
  for (const _ of times(7, Number)) {
    const parts = await openEvents(endpoint, query);
    expect(await parts.next()).toMatchObject({ hasNext: true, extensions: { cost: { charged: 1 } } });
    expect((await parts.next()).incremental).toMatchObject([{ data: { user: null } }]);
  }
  const logged = () =>
    logs.filter(({ route }) => route === '/graphql').map(({ plan, charged }) => [plan, charged]);
  await vi.waitFor(() => expect(logged()).toEqual(times(7, () => ['anonymous', 1])));

  const { status, error } = await anonymous.query(query, {}, { accept: 'application/json' });
  expect([status, error.message]).toEqual([406, expect.stringContaining('multipart/mixed')]);
});

test('a plugin serves a path of its own, and no other path reaches the API', async () => {
  const { url, anonymous } = await appForTest({
    plugins: [useReadinessCheck({ endpoint: '/ready', check() {} })],
  });
  const paths = ['/ready', '/other', '/other?query={__typename}&x=/graphql'];
  const [ready, ...others] = await Promise.all(paths.map((path) => fetch(url + path)));
  expect(ready.status).toBe(200);
  for (const other of others) expect((await other.json()).errors[0].extensions.code).toBe('NOT_FOUND');
  expect((await anonymous.query('{ __typename }')).status).toBe(200);
});

test('a plugin sees an operation from a socket as JSON, which a CSRF plugin allows', async () => {
  const types = [];
  const spy = { onRequestParse: ({ request }) => void types.push(request.headers.get('content-type')) };
  await socketTo(await appForTest({ plugins: [spy] })).query('{ __typename }');
  expect(types).toEqual(['application/json']);
});

test('a plugin that has its own copy of graphql stops the start', async () => {
  const project = temporaryFolder();
  mkdirSync(`${project}/node_modules/graphql`, { recursive: true });
  fileWith('', 'index.js', `${project}/node_modules/graphql`);
  const policy = { plugins: [fileWith('export default {};', 'plugin.mjs', project)] };
  await expect(appForTest({ policy })).rejects.toThrow('a second copy of graphql');
});

test('each operation of a batch pays, up to maxBatchSize', async () => {
  const operation = { query: '{ __typename }' };
  const { body } = await app.anonymous.post([operation, { documentId: 'none' }]);
  expect(
    body.map(({ errors, extensions }) => [errors?.[0].extensions.code, extensions.cost.charged]),
  ).toEqual([
    [undefined, 1],
    ['PERSISTED_QUERY_NOT_FOUND', 1],
  ]);
  expect(await app.anonymous.post(times(3, () => operation))).toMatchObject({
    status: 413,
    cost: { charged: 1 },
  });
});

test.for([
  ['export default () => ({});', 'must be a plugin object'],
  ['export default {', 'plugins: cannot load'],
])('a module that holds %j stops the start', async ([source, message]) => {
  const policy = { ...ROOMY_POLICY, plugins: [fileWith(source, 'plugin.mjs')] };
  await expect(appForTest({ policy })).rejects.toThrow(message);
});
