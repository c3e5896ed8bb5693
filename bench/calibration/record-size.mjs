// The CPU time that recording takes for each request, the size of its store, and the time of a replay.
// It feeds the recorder the receipts of a real meter, on a clock of its own, with no server around it.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { sql } from 'drizzle-orm';
import { buildSchema } from 'graphql';
import { periodsOf } from '../../dist/control-plane/ledger/span.js';
import { forecast } from '../../dist/control-plane/traffic/forecast.js';
import { RequestRecorder } from '../../dist/control-plane/traffic/request-recorder.js';
import { createMeter } from '../../dist/cost-limit/index.js';
import { connectPostgres } from '../../dist/platform/database/postgres.js';
import { seededDatabase, startPostgres } from '../support/database.mjs';
import { range } from '../support/measure.mjs';

const [CLIENTS, HOURS] = [5000, 2];
const plan = { name: 'member', capacity: 6000, refillPerSecond: 100, maxQueryCost: 2000, maxInFlight: 20 };
const oneOf = (items) => items[Math.floor(Math.random() * items.length)];

const schema = buildSchema('type Query { items(first: Int): [Item] } type Item { id: ID }');
const closed = [];
const meter = createMeter({ schema, onReceipt: (receipt, _, quote) => closed.push({ receipt, quote }) });
for (const n of range(1000, (n) => n)) {
  const first = 10 * (1 + (n % 30));
  const query = `query Screen${first} { items(first: ${first}) { id } }`;
  const ticket = await meter.admit({ query, client: { id: 'any', plan: { exempt: true } } });
  ticket.settle({ data: { items: range(Math.random() * first, () => ({ id: 1 })) } });
}
const clients = range(CLIENTS, (n) => ({ payers: [{ id: `usr_${n}`, plan }] }));
const receipts = range(200_000, () => {
  const { receipt, quote } = oneOf(closed);
  return [{ ...receipt, client: oneOf(clients), apiMs: 1 + 80 * Math.random() }, quote];
});

const postgres = await startPostgres();
const database = await seededDatabase(postgres, 10);
const { db, close } = await connectPostgres(database.url);
const results = {};
for (const perSecond of [100, 1000]) {
  await db.execute(sql`truncate cafesocial.request_chunks`);
  const recorder = new RequestRecorder(db, 'an instance');
  const requests = HOURS * 3600 * perSecond;
  const [start, cpuBefore] = [Date.now() - HOURS * 3_600_000, process.cpuUsage()];
  for (let n = 0; n < requests; n++) {
    const [receipt, quote] = receipts[n % receipts.length];
    recorder.add(receipt, quote, start + Math.floor((1000 * n) / perSecond), receipt.operationName);
    if (n % (5 * perSecond) === 0)
      await recorder.write(n % (60 * perSecond) ? 'full' : 'all', (write) => write.then(() => true));
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  const [stored] = await db.execute(
    sql`select count(*)::int as rows, sum(length(data))::int as bytes from cafesocial.request_chunks`,
  );

  const delay = monitorEventLoopDelay();
  delay.enable();
  const beforeReplay = process.cpuUsage();
  const trial = { payersOf: (payers) => payers, isSubject: () => true, maxWaitMs: 10_000 };
  const replayed = (await forecast(db, periodsOf('day'), trial)).clients;
  results[`${perSecond} a second`] = {
    requests,
    'CPU for each, µs': Number(((user + system) / requests).toFixed(2)),
    rows: stored.rows,
    MB: Number((stored.bytes / 1e6).toFixed(1)),
    replayed: replayed.reduce((total, client) => total + client.requests, 0),
    "replay's CPU, s": Number((process.cpuUsage(beforeReplay).user / 1e6).toFixed(1)),
    'longest stall, ms': Math.round(delay.max / 1e6),
  };
}
console.table(results);
await close();
await database.sql.end();
await postgres.stop();
process.exit();
