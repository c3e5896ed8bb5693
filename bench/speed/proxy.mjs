// The proxy in each mode, against Hive Gateway and a bare relay, neither of which meters. Then the delay that it adds.
import { seededDatabase, startPostgres } from '../support/database.mjs';
import { ROOMY_PLAN, range } from '../support/measure.mjs';
import { comparison, spread } from '../support/rounds.mjs';
import { freePort, serve, start, startProgram, startRedis } from '../support/servers.mjs';
import { measureScreen, SCREENS } from './requests.mjs';

const HIVE = 'bench/speed/hive/node_modules/.bin/hive-gateway';
const clients = range(1000, (n) => ({ 'x-forwarded-for': `10.0.${n >> 8}.${n & 255}` }));

const [postgres, redis] = [await startPostgres(), await startRedis()];
const database = await seededDatabase(postgres, clients.length);
const upstream = await startProgram(['bench/speed/peer.mjs', 'stored']);
const env = {
  REDIS_URL: redis.url,
  DATABASE_URL: database.url,
  NODE_ENV: 'production',
  UPSTREAM: `${upstream.url}/graphql`,
};

const proxy = (...flags) =>
  serve({
    args: ['proxy', '--upstream', env.UPSTREAM, ...flags],
    policy: { trustedProxies: 1, plans: { anonymous: ROOMY_PLAN } },
    env,
  });

/** One process, as the others are. */
async function hive() {
  const port = await freePort();
  const args = [HIVE, 'proxy', env.UPSTREAM, '--host', '127.0.0.1', '--port', port, '--fork', 1];
  return {
    ...(await start(process.execPath, args, /Listening on/, { env })),
    url: `http://127.0.0.1:${port}`,
  };
}

const ours = {
  enforcing: await proxy(),
  'list of headers': await proxy('--no-transparent'),
  shadow: await proxy('--shadow'),
};
const rivals = { hive: await hive(), relay: await startProgram(['bench/speed/peer.mjs', 'relay'], env) };

for (const screen of Object.keys(SCREENS)) {
  const rounds = await measureScreen({ ...ours, ...rivals }, screen, clients);
  const against = (mode, rival) => spread(rounds, (round) => round[mode].perSecond / round[rival].perSecond);
  const rows = Object.entries(comparison(rounds, 'enforcing')).map(
    ([name, { 'enforcing ÷ this': _, ...row }]) => [
      name,
      { ...row, '÷ Hive': against(name, 'hive'), '÷ relay': against(name, 'relay') },
    ],
  );
  console.log(`The ${screen} screen`);
  console.table(Object.fromEntries(rows));

  const alone = { connections: 1, rounds: 10, warmUpRequests: 100 };
  const lone = await measureScreen({ ...ours, ...rivals, upstream }, screen, clients, alone);
  console.log('Milliseconds added to one request at a time');
  console.table(
    Object.fromEntries(
      rows.map(([name]) => [name, spread(lone, (round) => round[name].p50 - round.upstream.p50)]),
    ),
  );
}
await Promise.all([...Object.values(ours).map((server) => server.stop()), database.sql.end()]);
await postgres.stop();
process.exit();
