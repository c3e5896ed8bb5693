import { resolve } from 'node:path';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { newDatabase } from './support/app.ts';
import { clientOf } from './support/client.ts';
import { run, runExample, serve } from './support/command.ts';

const SHELF = 'query Shelf { books(first: 10) { title reviews { stars } } }';
const bookshop = (name) => resolve('examples/bookshop', name);

function tablesInPublic(url) {
  const sql = postgres(url);
  return sql`select from pg_tables where schemaname = 'public'`.finally(() => sql.end());
}

async function startExample(path) {
  const example = runExample(path, { PORT: '0' });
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

test('a live API is observed, its usage read, and then its limits enforced', async () => {
  const { url } = await startExample('bookshop/server.mjs');
  const env = await newDatabase(undefined, { isMigrated: false });
  const manyBooks = SHELF.replace('10', '40');

  const observing = await serve(env, ['proxy', '--upstream', url, '--observe']);
  expect(observing.output()).toContain('Introspection does not carry @cost');
  expect((await observing.anonymous.query(manyBooks)).cost).toMatchObject({
    requestedQueryCost: 840,
    charged: 0,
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
