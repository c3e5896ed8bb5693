// The promises and bytes that one warm request allocates on each path. Unlike times, a busy machine does not change them.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SCREENS } from '../speed/requests.mjs';
import { logInMembers, seededDatabase, startPostgres } from '../support/database.mjs';
import { dataFrom, drive, ROOMY_PLAN, range } from '../support/measure.mjs';
import { serve, startProgram, startRedis } from '../support/servers.mjs';

const [CLIENTS, WARM_UP, WINDOWS, REQUESTS] = [10, 20_000, 5, 200];

const [postgres, redis] = [await startPostgres(), await startRedis()];
const database = await seededDatabase(postgres, 1000);
const members = await logInMembers(database.sql, CLIENTS);
const upstream = await startProgram(['bench/speed/peer.mjs', 'stored']);
const env = {
  REDIS_URL: redis.url,
  DATABASE_URL: database.url,
  NODE_ENV: 'production',
  UPSTREAM: `${upstream.url}/graphql`,
  NODE_OPTIONS: '--import=./bench/allocations/counter.mjs',
  WINDOWS,
};
const plans = { anonymous: ROOMY_PLAN, member: ROOMY_PLAN };
const proxy = (...flags) =>
  serve({ args: ['proxy', '--upstream', env.UPSTREAM, ...flags], policy: { plans }, env });
const peer = (...args) => startProgram(['bench/speed/peer.mjs', ...args], env);

const PATHS = {
  'bare relay': () => peer('relay'),
  proxy: () => proxy(),
  'proxy, list of headers': () => proxy('--no-transparent'),
  'proxy, shadow': () => proxy('--shadow'),
  'Yoga with the size check and JIT': () => peer('yoga-size-check-and-jit'),
  serve: () => serve({ script: 'bench/speed/ours.mjs', policy: { plans }, env }),
  ...Object.fromEntries(
    ['yoga', 'apollo', 'mercurius'].flatMap((server) => [
      [server, () => peer(server)],
      [`${server} with the plugin`, () => peer(server, 'meter')],
    ]),
  ),
};

/** Requests go one at a time, so that none shares a call to Redis or a write to the log with another. */
async function countsOf(server) {
  let [sent, signals] = [0, 0];
  const send = () => dataFrom(server, SCREENS.post(sent % 100), members[sent++ % CLIENTS]);
  async function signal() {
    const line = new RegExp(`count ${signals++}: (\\d+)\n`);
    server.signal('SIGUSR2');
    for (;;) {
      await sleep(5);
      const [, count] = line.exec(readFileSync(server.logFile, 'latin1').slice(-1e6)) ?? [];
      if (count) return count / REQUESTS;
    }
  }
  /** Background work, such as writing the ledger, falls in some windows. So the least is the request's own. */
  async function least() {
    const counts = [];
    for (const _ of range(WINDOWS, Number)) {
      await signal();
      await drive(send, { connections: 1, requests: REQUESTS });
      counts.push(await signal());
    }
    return Math.min(...counts);
  }
  await drive(send, { connections: 10, requests: WARM_UP });
  const bytes = await least();
  return { promises: Math.round(await least()), kB: Number((bytes / 1000).toFixed(1)) };
}

const chosen = process.argv.slice(2);
const rows = {};
for (const name of chosen.length > 0 ? chosen : Object.keys(PATHS)) {
  const server = await PATHS[name]();
  rows[name] = await countsOf(server);
  await server.stop();
}
console.table(rows);
await database.sql.end();
await postgres.stop();
process.exit();
