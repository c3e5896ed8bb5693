import { chmodSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { buildSchema } from 'graphql';
import { beforeAll, describe, expect, test } from 'vitest';
import { STORE, storeTraffic, TRUE_MS } from '../../bench/support/store.mjs';
import { createMeter } from '../../src/cost-limit/index.ts';
import { sha256 } from '../../src/platform/secrets.ts';
import { SeededRandom } from '../../src/social/demo/random.ts';
import { times } from '../support/client.ts';
import { calibrated, fileWith, run } from '../support/command.ts';

const random = new SeededRandom();
const [TRAFFIC, UNSEEN] = [storeTraffic(2000, random), storeTraffic(300, random)];
const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const argsFor = (content, name = 'traffic.jsonl') => [
  '--schema',
  fileWith(STORE, 'store.graphql'),
  '--traffic',
  fileWith(content, name),
];
const fromRecords = (records, env) => calibrated(argsFor(jsonLines(records)), env);

async function costsOf(records, pricing) {
  const meter = createMeter({ schema: buildSchema(STORE), pricing });
  const client = { id: 'a', plan: { exempt: true } };
  const costs = [];
  for (const { query, variables, response } of records)
    costs.push((await meter.admit({ query, variables, client })).settle(response));
  return costs;
}

describe('from 2,000 requests with noise and outliers', () => {
  let [text, policy, report] = [];
  beforeAll(async () => {
    ({ text, policy, report } = await calibrated([...argsFor(jsonLines(TRAFFIC)), '--admit', '99']));
  });

  test('the weights are within 10% of the true ratios', () => {
    const { weights } = policy.pricing;
    const msPerPoint = TRUE_MS['Shop.stats'] / weights['Shop.stats'];
    for (const [name, ms] of Object.entries(TRUE_MS))
      expect(Math.abs(((weights[name] ?? 1) * msPerPoint) / ms - 1), name).toBeLessThan(0.1);
    expect(Object.keys(TRUE_MS)).toEqual(expect.arrayContaining(Object.keys(weights)));
  });

  test('the meter, given the policy, prices unseen requests tightly and seldom too low', async () => {
    const ratios = (await costsOf(UNSEEN, policy.pricing))
      .map(({ requestedQueryCost, actualQueryCost }) => requestedQueryCost / actualQueryCost)
      .sort((a, b) => a - b);
    expect(ratios[0.05 * ratios.length]).toBeGreaterThanOrEqual(1);
    expect(ratios[0.5 * ratios.length]).toBeLessThan(1.5);
    const [, before, after] = /requested over actual cost +(\S+) +(\S+)/.exec(report);
    expect([before > 3, after < 1.5]).toEqual([true, true]);
  });

  test('a token bucket with the plan admits the stated share', async () => {
    const { capacity, refillPerSecond, maxQueryCost } = policy.plans.member;
    const buckets = {};
    const admitted = (await costsOf(TRAFFIC, policy.pricing)).filter((cost, n) => {
      const [{ client }, now] = [TRAFFIC[n], Date.parse(TRAFFIC[n].at) / 1000];
      const { points, at } = buckets[client] ?? { points: capacity, at: now };
      const held = Math.min(capacity, points + (now - at) * refillPerSecond);
      const fits = cost.requestedQueryCost <= Math.min(held, maxQueryCost);
      buckets[client] = { points: held - (fits ? cost.actualQueryCost : 0), at: now };
      return fits;
    });
    expect(admitted.length / TRAFFIC.length).toBeGreaterThanOrEqual(0.99);
    // Each client averages about 9 points a second.
    expect(refillPerSecond).toBeLessThanOrEqual(20);
  });

  test('each number has its evidence', () => {
    expect(text.split('\n').filter((line) => /: [\d.]+/.test(line) && !/ # .*\d/.test(line))).toEqual([]);
  });
});

test("the operator's settings and comments are kept", async () => {
  const written = `# Ours
mode: shadow
proxy: { transparent: true }
pricing:
  weights: { Query.search: 2, Stats: 3 }
  listSizes:
    '*.variants': 2 # counted
plans:
  basic: &basic { maxInFlight: 7 , capacity: 50, refillPerSecond: 1, maxQueryCost: 50 }
  member: *basic
  anonymous: { maxInFlight: 9 }
`;
  const visitors = TRAFFIC.slice(0, 600).map((record, n) =>
    n % 2 ? record : { ...record, client: undefined },
  );
  const { text, policy, report } = await fromRecords(visitors, {
    CONFIG_FILE: fileWith(written, 'policy.yaml'),
  });
  expect(text).toMatch(/^# Ours.*: 2 # counted/s);
  expect(policy).toMatchObject({
    mode: 'shadow',
    proxy: { transparent: true },
    pricing: { weights: { 'Query.search': 2, Stats: 3, 'Product.rank': expect.any(Number) } },
    plans: { member: { capacity: 50 }, anonymous: { maxInFlight: 9, capacity: expect.any(Number) } },
  });
  expect(Object.keys(policy.pricing.weights)).not.toContain('Shop.stats');
  expect(Object.keys(policy.pricing.listSizes)).toEqual(['*.variants', 'Query.search', 'Variant.attributes']);
  expect(report).toMatch(
    /Query.search keeps your weight of 2.*member: its terms are kept.*Refused: client-\d/s,
  );
  expect(report).toContain('Product.variants is longer than the size that you gave it');
});

test('a size that was learned gets no warning when the same traffic is read again', async () => {
  const records = times(200, (n) => ({
    query: '{ products(first: 20) { variants { __typename } } }',
    response: { data: { products: [{ variants: times(n % 5 ? 1 : 6, () => ({ __typename: 'Variant' })) }] } },
  }));
  const { text, policy } = await fromRecords(records);
  expect(policy.pricing.listSizes['Product.variants']).toBeLessThan(6);
  const { report } = await fromRecords(records, { CONFIG_FILE: fileWith(text, 'policy.yaml') });
  expect(report).not.toContain('Warning');
});

test('lists that are unbounded or ignore their page size get a warning, and little evidence changes nothing', async () => {
  const products = (count) => times(count, () => ({ name: 'a' }));
  const { text, report } = await fromRecords([
    { query: '{ everything { name } }', response: { data: { everything: products(900) } }, durationMs: 90 },
    {
      query: '{ products(first: 2) { name } }',
      response: { data: { products: products(40) } },
      durationMs: 4,
    },
  ]);
  expect(text).toBe('{}\n');
  expect(report).toMatch(/Query.everything looks unbounded.*900/);
  expect(report).toMatch(/Query.products ignores its page size: it returned 40 items for a page of 2/);
  expect(report.match(/Too little evidence/g)).toHaveLength(3);
});

test('bad lines are named, and the rest are used, however a logger wrote them', async () => {
  const records = TRAFFIC.slice(0, 40);
  const asText = records.map(({ variables, response, durationMs, at, ...rest }, n) => ({
    ...rest,
    variables: JSON.stringify(variables),
    response: JSON.stringify(response),
    durationMs: String(durationMs),
    at: [Date.parse(at), Date.parse(at) / 1000, at.replace('T', ' ').replace('Z', '')][n % 3],
  }));
  const bad = `{"query":\n\n{"query":"{ shop { nope } }","response":{"data":{}}}\n[]\n${JSON.stringify({ ...records[0], at: '01/02/2026' })}\n`;
  const content = gzipSync(`\ufeff${bad}${jsonLines(asText)}`.replaceAll('\n', '\r\n'));
  const [odd, clean] = await Promise.all([
    calibrated(argsFor(content, 'odd.jsonl.gz')),
    fromRecords(records),
  ]);
  expect(odd.text).toBe(clean.text);
  expect(odd.report).toMatch(
    /Read 40 requests.*Skipped 4 bad records.*gz:1: it is not valid JSON.*gz:3: Cannot query field "nope".*gz:4: it is not a JSON object.*gz:5: "at" must be/s,
  );
});

test('a HAR file gives what the same requests give as lines', async () => {
  const records = TRAFFIC.slice(0, 40).map((record) => ({ ...record, client: undefined }));
  const entryOf = (request, response, { at, durationMs } = {}) => ({
    startedDateTime: at,
    timings: { wait: durationMs },
    request: { url: 'https://shop.example/graphql', ...request },
    response: { content: { encoding: 'base64', text: btoa(JSON.stringify(response)) } },
  });
  const posting = (body) => ({ postData: { text: JSON.stringify(body) } });
  const entries = records.flatMap(({ query, variables, response, ...timing }, n) => {
    const extensions = { persistedQuery: { version: 1, sha256Hash: sha256(query) } };
    const isKnown = records.slice(0, n).some((earlier) => earlier.query === query);
    const search = new URLSearchParams({
      variables: JSON.stringify(variables),
      extensions: JSON.stringify(extensions),
    });
    const byHash = { url: `https://shop.example/graphql?${search}` };
    if (isKnown) return entryOf(byHash, response, timing);
    return [
      entryOf(byHash, { errors: [{ message: 'PersistedQueryNotFound' }] }),
      entryOf({ url: 'https://shop.example/find?query=beans' }, 'a page'),
      entryOf(posting([{ query, variables, extensions }]), [response], timing),
    ];
  });
  const har = JSON.stringify({ log: { entries } }, null, 2);
  const [whole, cut, lines] = await Promise.all([
    calibrated(argsFor(har, 'site.json')),
    calibrated(argsFor(har.slice(0, -200), 'site.har')),
    fromRecords(records),
  ]);
  expect([whole.text, whole.report]).toEqual([lines.text, lines.report]);
  expect(cut.report).toMatch(/Read 39 requests.*the file is cut short/s);
});

test('a HAR file is read whichever bodies are base64, and whatever it says of them', async () => {
  const entries = TRAFFIC.slice(0, 8).map(({ query, response }, n) => {
    const bodyOf = (json, isEncoded) => ({
      text: isEncoded ? btoa(JSON.stringify(json)) : JSON.stringify(json),
      encoding: n & 4 ? 'base64' : undefined,
    });
    return {
      request: { url: 'https://shop.example/graphql', postData: bodyOf({ query }, n & 1) },
      response: { content: bodyOf(response, n & 2) },
    };
  });
  const { report } = await calibrated(argsFor(JSON.stringify({ log: { entries } }), 'site.har'));
  expect(report).toMatch(/^Read 8 requests/);
});

test('--write replaces the file behind a link, keeps its mode, and finds no more to add', async () => {
  const path = fileWith('mode: shadow # for now\n', 'policy.yaml');
  const env = { CONFIG_FILE: `${path}.link` };
  chmodSync(path, 0o640);
  symlinkSync(path, env.CONFIG_FILE);
  const args = [...argsFor(jsonLines(TRAFFIC.slice(0, 150))), '--write'];
  const { text, report } = await calibrated(args, env);
  expect([text, report]).toEqual([
    '',
    expect.stringMatching(/Added to .*pricing.listSizes.Query.search: 5/s),
  ]);
  expect(readFileSync(path, 'utf8')).toMatch(/^mode: shadow # for now.*Query.search: 5 #/s);
  const { mode, ino } = statSync(path);
  expect(mode & 0o777).toBe(0o640);
  expect((await calibrated(args, env)).report).toContain('is left as it is');
  expect(statSync(path).ino).toBe(ino);
  expect(await run(['calibrate', ...args])).toEqual({
    code: 2,
    output: expect.stringContaining('CONFIG_FILE'),
  });
});

test.for([
  [
    '{"log":{"entries":[{"request":{"url":"https://shop.example/"},"response":{}}]}}',
    'it has 1 request, and none has a GraphQL query',
  ],
  [Buffer.from('\ufeff{}', 'utf16le'), 'is not UTF-8 text'],
  ['', 'There is no request with data to learn from'],
])('a file that cannot be used is an error: %#', async ([content, message]) => {
  expect(await run(['calibrate', ...argsFor(content)])).toEqual({
    code: 2,
    output: expect.stringContaining(message),
  });
});

test("the page's example of a line can be read", async () => {
  const [, line] = /```json\n(.*)\n/.exec(readFileSync('docs/metering/calibrate.md', 'utf8'));
  const args = ['--schema', 'examples/bookshop/schema.graphql', '--traffic', fileWith(line, 'one.jsonl')];
  expect((await calibrated(args)).report).toMatch(
    /^Read 1 request from 1 file.*member: too little evidence/s,
  );
});

test("prices are left out if the operator's own terms would then refuse good clients", async () => {
  const records = times(400, (n) => ({
    query: '{ everything { name } }',
    response: { data: { everything: times(60, () => ({ name: 'a' })) } },
    client: 'a',
    at: 1_800_000_000 + 60 * n,
  }));
  const withCeiling = (maxQueryCost) =>
    fromRecords(records, { CONFIG_FILE: fileWith({ plans: { member: { maxQueryCost } } }, 'policy.yaml') });
  const [tight, wide] = await Promise.all([withCeiling(50), withCeiling(500)]);
  expect(wide.policy.pricing.listSizes).toEqual({ 'Query.everything': 60 });
  expect(tight.policy).toEqual({ plans: { member: { maxQueryCost: 50 } } });
  expect(tight.report).toMatch(/prices are left out.*\n.*member/);
});
