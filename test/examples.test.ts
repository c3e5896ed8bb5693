import { resolve } from 'node:path';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { ADMIN_TOKEN, adminOf } from './support/admin.ts';
import { newDatabase } from './support/app.ts';
import { bearer, clientOf } from './support/client.ts';
import { run, runExample, serve } from './support/command.ts';

const SHELF = 'query Shelf { books(first: 10) { title reviews { stars } } }';
const bookshop = (name) => resolve('examples/bookshop', name);

function tablesInPublic(url) {
  const sql = postgres(url);
  return sql`select from pg_tables where schemaname = 'public'`.finally(() => sql.end());
}

async function startExample(path, env) {
  const example = runExample(path, { PORT: '0', ...env });
  const [url] = await example.printed(/http:\S+(?=\n)/);
  return { ...example, url };
}

test('the plugin example charges a key to its own plan', async () => {
  const { url, printed } = await startExample('plugin.mjs');
  const { cost } = await clientOf(url, { 'x-api-key': 'demo-key' }).query(SHELF);
  expect(cost).toMatchObject({
    requestedQueryCost: 210,
    charged: 9,
    throttleStatus: { maximumAvailable: 5000 },
  });
  await printed(/acme paid 9/);
});

test("the gateway example has keys, the ledger, GraphiQL and /usage, and none of CafeSocial's tables", async () => {
  const env = await newDatabase(undefined, { isMigrated: false });
  const example = await startExample('bookshop/gateway.mjs', { ...env, ADMIN_TOKEN });
  const url = new URL(example.url).origin;
  const admin = adminOf({ url, adminUrl: url });
  const partner = await admin.partner();
  expect((await partner.query(SHELF)).cost).toMatchObject({ requestedQueryCost: 60, charged: 9 });
  expect(
    (await clientOf(example.url, bearer('demo-token')).query(SHELF)).cost.throttleStatus.maximumAvailable,
  ).toBe(3000);
  expect(await admin.usageOf(partner.id)).toMatchObject({ requests: 1, points: 9 });
  expect(await run(['usage', 'reader_1', '--url', url], { ADMIN_TOKEN })).toMatchObject({
    code: 0,
    output: expect.stringContaining('Shelf'),
  });
  for (const [path, title] of [
    ['/graphql', 'GraphiQL'],
    ['/usage', 'API usage'],
  ])
    expect(await (await fetch(url + path, { headers: { accept: 'text/html' } })).text()).toContain(
      `<title>${title}`,
    );
  if (env.DATABASE_URL) expect(await tablesInPublic(env.DATABASE_URL)).toHaveLength(0);
  expect(await example.end('SIGTERM')).toBe(0);
});

test('a live API is observed, its usage read, and then its limits enforced', async () => {
  const { url } = await startExample('bookshop/server.mjs');
  const env = await newDatabase(undefined, { isMigrated: false });
  expect((await run(['migrate', '--gateway-only'], env)).code).toBe(0);
  const manyBooks = SHELF.replace('10', '40');

  const observing = await serve(env, ['proxy', '--upstream', url, '--observe']);
  expect(observing.output()).toContain('Introspection does not carry @cost');
  expect((await observing.anonymous.query(manyBooks)).cost).toMatchObject({
    requestedQueryCost: 840,
    charged: 1,
  });
  expect(await observing.usageOf('anonymous', 'wouldRefuse')).toEqual({ wouldRefuse: 1 });
  if (env.DATABASE_URL) expect(await tablesInPublic(env.DATABASE_URL)).toHaveLength(0);
  expect(await observing.end('SIGTERM')).toBe(0);

  const enforcing = await serve({ ...env, CONFIG_FILE: bookshop('policy.yaml') }, [
    'proxy',
    '--upstream',
    url,
  ]);
  expect((await enforcing.anonymous.query(manyBooks)).cost).toMatchObject({
    requestedQueryCost: 240,
    charged: 9,
  });
  expect((await enforcing.anonymous.query(SHELF.replace('10', '60'))).code).toBe('MAX_COST_EXCEEDED');
});

test('the cost example prices a file', async () => {
  const { code, output } = await run([
    'cost',
    '--schema',
    bookshop('schema.graphql'),
    bookshop('shelf.graphql'),
  ]);
  expect([code, output]).toEqual([0, expect.stringMatching(/210 points.*Book\.reviews\n$/s)]);
});
