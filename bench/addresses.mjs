// How much the process grows while a million addresses each send a request. Add --redis for buckets in Redis.
import { drive, post, residentMegabytes } from './support/measure.mjs';
import { serve, startRedis } from './support/servers.mjs';

const ADDRESSES = 1_000_000;
const PING = '{"query":"{ __typename }"}';

const redis = process.argv.includes('--redis') ? await startRedis() : undefined;
const gateway = await serve({
  // So slow to refill that no bucket expires during the run.
  policy: { trustedProxies: 1, plans: { anonymous: { refillPerSecond: 0.0001 } } },
  env: { REDIS_URL: redis?.url ?? '' },
});

async function askFrom(n) {
  const address = `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
  const { status } = await post(gateway.endpoint, PING, { 'x-forwarded-for': address });
  if (status !== 200) throw new Error(`${address} got ${status}.`);
}

await drive((n) => askFrom(n % 100), { connections: 16, requests: 50_000 });
const sizes = [residentMegabytes(gateway.pid)];
for (let from = 0; from < ADDRESSES; from += ADDRESSES / 10) {
  await drive((n) => askFrom(from + n), { connections: 16, requests: ADDRESSES / 10 });
  sizes.push(residentMegabytes(gateway.pid));
}
console.log(`Resident MB, every 100,000 addresses: ${sizes.join(' ')}`);
console.log(`It grew by at most ${Math.max(...sizes) - sizes[0]} MB.`);
process.exit();
