// The timeline's latency on PostgreSQL and Redis, through HTTP with the meter on, at two sizes.
import { setTimeout as sleep } from 'node:timers/promises';
import { logInMembers, seededDatabase, startPostgres } from './support/database.mjs';
import { drive, percentile, post } from './support/measure.mjs';
import { TIMELINE_SCREEN } from './support/screens.mjs';
import { serve, startRedis } from './support/servers.mjs';

const SIZES = process.argv[2] ? [Number(process.argv[2])] : [10_000, 100_000];
const TARGET_MS = 150;
const STEP = 50;
/** V8 optimises by the number of calls, however long they take. */
const WARM_UP_REQUESTS = 10_000;
/** Ten times CafeSocial's share of writes. */
const WRITE_EVERY = 50;
/** A prime, so that the members come in a scattered order and each comes once. */
const STRIDE = 7919;

const READ = JSON.stringify({ query: TIMELINE_SCREEN });
const WRITES = [
  () => 'createPost(input: { body: "Jasmine and lime. #geisha" }) { id }',
  (n) => `likePost(postId: "pub_${n}") { id }`,
  (n) => `addComment(input: { postId: "pub_${n}", body: "Lovely." }) { id }`,
  (n) => `follow(userId: "usr_${n}") { id }`,
];
let sent = 0;

/** Sends on a schedule, however slowly the answers come, and times each from when it was due. */
async function offer({ endpoint }, members, perSecond, seconds) {
  const [startedAt, answers, times] = [performance.now(), [], []];
  for (let n = 0; n < perSecond * seconds; n++) {
    const due = startedAt + (n * 1000) / perSecond;
    while (due > performance.now()) await sleep(1);
    const member = members[(++sent * STRIDE) % members.length];
    const write =
      sent % WRITE_EVERY === 0 &&
      WRITES[(sent / WRITE_EVERY) % WRITES.length](1 + Math.floor(Math.random() * members.length * 0.9));
    answers.push(
      post(endpoint, write ? JSON.stringify({ query: `mutation { ${write} }` }) : READ, member).then(
        ({ text }) => {
          if (!write)
            times.push(
              text.startsWith('{"data":{"timeline":{') ? performance.now() - due : Number.POSITIVE_INFINITY,
            );
        },
      ),
    );
  }
  await Promise.all(answers);
  const at = (share) => Math.round(percentile(times, share) * 10) / 10;
  return { p50: at(0.5), p95: at(0.95), p99: at(0.99) };
}

const [server, redis] = [await startPostgres(), await startRedis()];
const rows = {};
for (const size of SIZES) {
  const { url, sql } = await seededDatabase(server, size);
  const members = await logInMembers(sql, size);
  console.table(
    await sql`select relname as table, reltuples::bigint as rows, pg_total_relation_size(oid) / 1000000 as mb
    from pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace order by mb desc limit 6`,
  );
  const gateway = await serve({ env: { DATABASE_URL: url, REDIS_URL: redis.url } });
  const read = (n) => post(gateway.endpoint, READ, members[n % 1000]);
  await drive(read, { connections: 4, requests: WARM_UP_REQUESTS });
  const steady = await offer(gateway, members, 100, 30);
  let most = 100;
  while ((await offer(gateway, members, most + STEP, 6)).p95 < TARGET_MS) most += STEP;
  rows[`${size} members`] = { ...steady, 'most a second': most };
  await Promise.all([gateway.stop(), sql.end()]);
}
console.table(rows);
await server.stop();
process.exit();
