import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { ADMIN_TOKEN } from '../support/admin.ts';
import { newDatabase } from '../support/app.ts';
import { clientOf } from '../support/client.ts';
import { calibrated, fileWith, run, runExample, serve } from '../support/command.ts';

const GUIDE = readFileSync('docs/metering/rollout.md', 'utf8');
const [SHADOW] = [...GUIDE.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
const [CLIENT] = /key:\w+/.exec(GUIDE);
const SHELF = 'query Shelf { books(first: 20) { title reviews { stars } } }';
const DEAR = SHELF.replace('20', '200');

test("the guide's policies lead from shadow mode to enforcing, and back", async () => {
  const [upstream] = await runExample('bookshop/server.mjs', { PORT: '0' }).printed(/http:\S+(?=\n)/);
  let policy = SHADOW;
  const CONFIG_FILE = fileWith(stringify(policy), 'policy.yaml');
  const proxy = await serve({ ...(await newDatabase()), CONFIG_FILE }, ['proxy', '--upstream', upstream]);
  const [ours, theirs] = ['abc', 'def'].map((key) => proxy.anonymous.with({ 'x-api-key': key }));
  const command = async (...args) => (await run([...args, '--url', proxy.url], { ADMIN_TOKEN })).output;
  const codes = () => Promise.all([ours, theirs].map(async (client) => (await client.query(DEAR)).code));
  const reloads = () => proxy.output().split('Reloaded the policy').length;
  async function save(changes) {
    const before = reloads();
    policy = { ...policy, ...changes };
    writeFileSync(CONFIG_FILE, stringify(policy));
    await expect.poll(reloads, { timeout: 10_000 }).toBe(before + 1);
  }

  expect((await ours.query(SHELF)).body).toEqual({ data: expect.any(Object) });
  expect(await codes()).toEqual([undefined, undefined]);
  await expect.poll(() => command('usage', CLIENT), { timeout: 10_000 }).toMatch(/MAX_COST_EXCEEDED.*Shelf/s);

  for (let n = 0; n < 100; n++) await ours.query(SHELF);
  await proxy.anonymous.query('{ __typename }');
  const learned = (await calibrated(['--url', proxy.url, '--admit', '90'], { ADMIN_TOKEN, CONFIG_FILE }))
    .policy;
  expect(learned).toMatchObject({
    ...SHADOW,
    pricing: { listSizes: { 'Book.reviews': expect.any(Number) } },
  });
  await save(learned);
  // The key is not confirmed, so its address pays too, and that plan must allow its usual request.
  const { cost } = await clientOf(`${proxy.endpoint}/explorer`).query(SHELF);
  expect(learned.plans.anonymous.maxQueryCost).toBeGreaterThanOrEqual(cost.requestedQueryCost);
  expect((await command('clients', 'unverified')).split('\n')).toEqual([
    CLIENT,
    expect.stringMatching(/^key:/),
    '',
  ]);
  await command('clients', 'update', CLIENT, 'key:000000000000000000000000', '--plan', 'member');
  expect(await command('clients', 'unverified')).toMatch(/^key:cb83\w+\n$/);

  await command('clients', 'update', CLIENT, '--mode', 'enforce');
  expect(await codes()).toEqual(['MAX_COST_EXCEEDED', undefined]);

  await save({ mode: 'enforce' });
  expect(await codes()).toEqual(['MAX_COST_EXCEEDED', 'MAX_COST_EXCEEDED']);

  await command('clients', 'update', CLIENT, '--mode', 'observe');
  expect(await codes()).toEqual([undefined, 'MAX_COST_EXCEEDED']);
  await save({ mode: 'shadow' });
  expect(await codes()).toEqual([undefined, undefined]);
});

test("the Kubernetes manifests start with the guide's policy", () => {
  const [configMap] = parseAllDocuments(readFileSync('examples/kubernetes/proxy.yaml', 'utf8'));
  expect(parse(configMap.getIn(['data', 'policy.yaml']))).toEqual(SHADOW);
});
