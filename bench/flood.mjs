// What a client keeps of its throughput while another floods the gateway with documents that are slow to validate.
import { drive, post, ROOMY_PLAN, range } from './support/measure.mjs';
import { serve, startRedis } from './support/servers.mjs';

const LOAD = { connections: 4, seconds: 15 };
const QUIET = '{"query":"{ viewer { id } rateLimit { remaining } }"}';
const FLOODS = {
  // Every pair of fields with one key is compared.
  'repeated fields': `{ ${range(300, () => 'viewer { id }').join(' ')} }`,
  'chained fragments': `{ ...F0 } ${range(300, (n) => `fragment F${n} on Query { a${n}: __typename ...F${n + 1} }`).join(' ')}`,
  'conflicting fields': `{ ${range(900, (n) => `a: post(id: "${n}") { id }`).join(' ')} }`,
};

const redis = await startRedis();
const gateway = await serve({
  policy: { trustedProxies: 1, plans: { anonymous: ROOMY_PLAN } },
  env: { REDIS_URL: redis.url },
});
const from = (address, body) => post(gateway.endpoint, body, { 'x-forwarded-for': address });

async function askQuietly() {
  const { status } = await from('203.0.113.1', QUIET);
  if (status !== 200) throw new Error(`The quiet client got ${status}.`);
}

await drive(askQuietly, LOAD);
const rows = {};
for (const [index, [name, document]] of Object.entries(FLOODS).entries()) {
  const flood = (n) => from(`198.51.100.${index}`, JSON.stringify({ query: `${document} # ${n}` }));
  const { ms } = await flood(-1).then(() => flood(-2));
  const alone = await drive(askQuietly, LOAD);
  const [beside] = await Promise.all([drive(askQuietly, LOAD), drive(flood, LOAD)]);
  rows[name] = {
    'ms a document': Math.round(ms),
    'alone, a second': Math.round(alone),
    'in the flood': Math.round(beside),
    kept: `${Math.round((100 * beside) / alone)}%`,
  };
}
console.table(rows);
process.exit();
