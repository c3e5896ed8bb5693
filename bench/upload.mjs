// The memory that a 100 MB upload adds to the proxy, in each mode.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededDatabase, startPostgres } from './support/database.mjs';
import { residentMegabytes } from './support/measure.mjs';
import { folder, serve } from './support/servers.mjs';

const MEGABYTE = 1_000_000;
const MODES = { shadow: ['--shadow'], enforcing: [] };
const schema = join(folder, 'upload.graphql');
writeFileSync(schema, 'scalar Upload type Query { a: Int } type Mutation { store(file: Upload!): Int }');

// It reads more slowly than the client writes, so a proxy that did not wait for it would fill up.
const upstream = createServer(async (req, res) => {
  let bytes = 0;
  for await (const { length } of req) {
    bytes += length;
    await sleep(1);
  }
  res.setHeader('Content-Type', 'application/json').end(`{"data":{"store":${bytes}}}`);
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');

async function upload({ endpoint }, bytes) {
  const body = new FormData();
  const query = 'mutation ($file: Upload!) { store(file: $file) }';
  body.set('operations', JSON.stringify({ query, variables: { file: null } }));
  body.set('map', '{"0":["variables.file"]}');
  body.set('0', new Blob([Buffer.alloc(bytes, 'a')]), 'a.txt');
  const { data } = await (await fetch(endpoint, { method: 'POST', body })).json();
  assert(data.store > bytes);
}

const postgres = await startPostgres();
const database = await seededDatabase(postgres, 5000);
const rows = {};
for (const [mode, flags] of Object.entries(MODES)) {
  const url = `http://127.0.0.1:${upstream.address().port}/graphql`;
  const args = ['proxy', '--upstream', url, '--schema', schema, ...flags];
  const proxy = await serve({
    args,
    policy: { timeouts: { bodySeconds: 300 } },
    env: { DATABASE_URL: database.url },
  });
  await upload(proxy, 1000);
  // What the start allocated is given back by then, and would otherwise hide the growth.
  await sleep(20_000);
  const before = residentMegabytes(proxy.pid);
  let peak = before;
  const sampling = setInterval(() => {
    peak = Math.max(peak, residentMegabytes(proxy.pid));
  }, 200);
  await upload(proxy, 100 * MEGABYTE);
  clearInterval(sampling);
  rows[mode] = { 'before, MB': before, 'added at the peak, MB': peak - before };
  await proxy.stop();
}
console.table(rows);
await database.sql.end();
await postgres.stop();
process.exit();
