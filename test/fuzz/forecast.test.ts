import fc from 'fast-check';
import { buildSchema } from 'graphql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { forecast } from '../../src/control-plane/traffic/forecast.ts';
import { RequestRecorder } from '../../src/control-plane/traffic/request-recorder.ts';
import { requestChunks } from '../../src/control-plane/traffic/tables.ts';
import { createMeter, memoryStore } from '../../src/cost-limit/index.ts';
import { openDatabase } from '../../src/platform/database/open.ts';
import { newDatabase } from '../support/app.ts';
import { times } from '../support/client.ts';
import { fuzz } from '../support/fuzz.ts';

const schema = buildSchema(
  'type Query { items(first: Int): [Item], more: [Item] } type Item { id: ID, next: Item }',
);
/** The traffic runs into a new day, and a new month. */
const START = Date.UTC(2026, 10, 30, 23, 59, 50);
const RANGE = { from: new Date('2026-11-30'), to: new Date('2026-12-02'), period: 'day' };
const MAX_WAIT_MS = 1000;
const PLAN_CODES = ['RATE_LIMITED', 'QUOTA_EXCEEDED', 'MAX_COST_EXCEEDED', 'TOO_MANY_IN_FLIGHT'];
const CHAINS = [['a'], ['b'], ['a', 'c'], ['a', 'b'], ['b', 'c', 'a']];

const items = (count, item = { id: 1 }) => times(count, () => item);
const KINDS = {
  page: (size, used) => [
    { query: `{ items(first: ${size}) { id } }` },
    { data: { items: items(used % size) } },
  ],
  // It may cost more than its price.
  unsized: (size) => [{ query: '{ more { id } }' }, { data: { more: items(2 * size) } }],
  failed: (size) => [
    { query: `{ items(first: ${size}) { id } }` },
    { data: null, errors: [{ path: ['items'] }] },
  ],
  partial: (size) => [
    { query: `{ items(first: ${size}) { id } more { id } }` },
    { data: { items: null, more: items(1) }, errors: [{ path: ['items'] }] },
  ],
  estimate: (size) => [{ query: `{ items(first: ${size}) { id } }`, costMode: 'estimate' }, {}],
  invalid: () => [{ query: '{ nothing }' }, {}],
  tooDeep: () => [{ query: '{ more { next { next { next { id } } } } }' }, { data: { more: [] } }],
};

const between = (min, max) => fc.integer({ min, max });
const plan = fc
  .record({
    capacity: between(20, 1500),
    refillPerSecond: between(1, 300),
    maxQueryCost: between(10, 90),
    dailyQuota: fc.option(between(20, 3000), { freq: 2 }),
    monthlyQuota: fc.option(between(20, 3000), { freq: 2 }),
    maxDebt: fc.option(between(0, 50), { freq: 2 }),
    maxInFlight: fc.constantFrom(1, 2, 3, 20),
    exempt: fc.nat(7).map((draw) => draw === 4),
  })
  .map((terms) => ({ ...terms, maxQueryCost: Math.min(terms.maxQueryCost, terms.capacity) }));
const plans = fc.record({ a: plan, b: plan, c: plan });
// A request arrives at an even millisecond and ends at an odd one, so that their order is certain.
const request = fc.record({
  pause: fc.oneof(between(1, 5), between(1, 100)).map((ms) => 2 * ms),
  ms: fc.oneof(between(0, 20), between(0, 400)).map((ms) => 2 * ms + 1),
  chain: fc.constantFrom(...CHAINS),
  kind: fc.constantFrom('page', 'page', 'page', 'page', ...Object.keys(KINDS)),
  size: between(1, 60),
  used: fc.nat(60),
});

/** Sends the traffic through a real meter, on a fake clock. */
async function receiptsOf(traffic, terms, mode, onReceipt = () => {}) {
  vi.useFakeTimers({ now: START, toFake: ['Date', 'performance', 'setTimeout', 'clearTimeout'] });
  const receipts = [];
  const meter = createMeter({
    schema,
    mode,
    store: memoryStore(),
    limits: { maxDepth: 4 },
    overload: { fairQueue: false, maxWaitSeconds: MAX_WAIT_MS / 1000 },
    logger: { info() {}, warn() {}, error: console.error },
    onReceipt: (receipt, _, quote) => {
      receipts.push(receipt);
      onReceipt(receipt, quote);
    },
  });
  for (const { pause, ms, chain, kind, size, used } of traffic) {
    const payers = chain.map((id) => ({ id, plan: { name: id, ...terms[id] } }));
    const [sent, result] = KINDS[kind](size, used);
    meter.admit({ ...sent, client: { ...payers.at(-1), payers } }).then((ticket) => {
      if (ticket.answer) ticket.settle(ticket.answer);
      else if (!ticket.refusal) setTimeout(() => ticket.settle(result), ms);
    });
    await vi.advanceTimersByTimeAsync(pause);
  }
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  return receipts;
}

test('a forecast from observed traffic is within 2% of the refusals that enforcing then gives', async () => {
  const { DATABASE_URL, DATA_DIR } = await newDatabase();
  const { db, close } = await openDatabase({ databaseUrl: DATABASE_URL, dataDir: DATA_DIR });
  onTestFinished(() => vi.useRealTimers() && close());
  const budgets = new Set();
  await fuzz(
    25,
    fc.asyncProperty(
      fc.array(request, { minLength: 200, maxLength: 300 }),
      plans,
      plans,
      async (traffic, observed, tried) => {
        await db.delete(requestChunks);
        const recorder = new RequestRecorder(db, 'an instance');
        await receiptsOf(traffic, observed, 'observe', (receipt, quote) =>
          recorder.add(receipt, quote, Date.now(), receipt.operationName ?? ''),
        );
        await recorder.write('all', (write) => write.then(() => true));
        const { clients } = await forecast(db, RANGE, {
          payersOf: (payers) => payers.map(({ id }) => ({ id, plan: { name: id, ...tried[id] } })),
          isSubject: () => true,
          maxWaitMs: MAX_WAIT_MS,
        });
        const total = (key) => clients.reduce((sum, client) => sum + client[key], 0);

        const refusals = (await receiptsOf(traffic, tried, 'enforce'))
          .map(({ refusal }) => refusal)
          .filter((refusal) => PLAN_CODES.includes(refusal?.code));
        for (const { budget, code } of refusals) budgets.add(budget ?? code);
        expect(total('requests')).toBe(traffic.length);
        expect(Math.abs(total('refused') - refusals.length)).toBeLessThanOrEqual(0.02 * refusals.length);
      },
    ),
  );
  expect([...budgets].sort()).toEqual(['MAX_COST_EXCEEDED', 'daily', 'in-flight', 'monthly', 'points']);
});
