// The process's memory under ever-new clients and documents, on PostgreSQL and Redis. The argument is in minutes.
import { seededDatabase, startPostgres } from './support/database.mjs';
import { load, rawPost } from './support/load.mjs';
import { residentMegabytes } from './support/measure.mjs';
import { POST_SCREEN } from './support/screens.mjs';
import { serve, startRedis } from './support/servers.mjs';

const MINUTES = Number(process.argv[2] ?? 10);
/** Often enough to be compiled, so that every cache fills. */
const USES_OF_A_DOCUMENT = 10;

const [postgres, redis] = [await startPostgres(), await startRedis()];
const { url, sql } = await seededDatabase(postgres, 1000);
const gateway = await serve({
  policy: { trustedProxies: 1 },
  env: { DATABASE_URL: url, REDIS_URL: redis.url, NODE_ENV: 'production' },
});

let sent = 0;
function next() {
  const n = sent++;
  const query = POST_SCREEN.replace('PostDetail', `Post${Math.floor(n / USES_OF_A_DOCUMENT)}`);
  const address = `10.${(n >> 16) & 255}.${(n >> 8) & 255}.${n & 255}`;
  return rawPost({ query, variables: { id: `pub_${1 + (n % 900)}` } }, { 'x-forwarded-for': address });
}

const sizes = [];
for (let minute = 0; minute < MINUTES; minute++) {
  await load(gateway, next, { connections: 20, seconds: 60 });
  sizes.push(residentMegabytes(gateway.pid));
}
console.log(
  `${sent} clients and ${Math.ceil(sent / USES_OF_A_DOCUMENT)} documents. Resident MB by the minute: ${sizes.join(' ')}`,
);
await Promise.all([gateway.stop(), sql.end()]);
await postgres.stop();
process.exit();
