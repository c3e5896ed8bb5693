// The CPU that the meter adds to each server, beside what the usual limiter adds. Name servers to run only those.
import { writeFileSync } from 'node:fs';
import { range } from '../support/measure.mjs';
import { median, spread } from '../support/rounds.mjs';
import { startProgram, startRedis } from '../support/servers.mjs';
import { chart } from './chart.mjs';
import { measureScreen, SCREENS } from './requests.mjs';

const TITLES = { yoga: 'Yoga', apollo: 'Apollo Server', mercurius: 'Mercurius' };
const chosen = process.argv.slice(2);
const CHART = 'docs/images/meter-cpu.svg';
const CONNECTIONS = Number(process.env.CONNECTIONS ?? 50);
const clients = range(1000, (n) => ({ authorization: `Bearer client-${n}` }));

const redis = await startRedis();
const start = async (...args) => ({
  ...(await startProgram(['bench/speed/peer.mjs', ...args], {
    REDIS_URL: redis.url,
    NODE_ENV: 'production',
  })),
  redisPid: redis.pid,
});
const added = (round, limiter) => round[limiter].cpu - round.alone.cpu;

const bars = [];
for (const name of chosen.length > 0 ? chosen : Object.keys(TITLES)) {
  const rows = {};
  const servers = {
    alone: await start(name),
    usual: await start(name, 'usual'),
    meter: await start(name, 'meter'),
  };
  for (const screen of Object.keys(SCREENS)) {
    const rounds = await measureScreen(servers, screen, clients, {
      rounds: 50,
      seconds: 0.2,
      connections: CONNECTIONS,
    });
    const label = `${TITLES[name]}, ${screen}`;
    const alone = Math.round(median(rounds, (round) => round.alone.cpu));
    const [usual, meter] = ['usual', 'meter'].map((limiter) =>
      median(rounds, (round) => added(round, limiter)),
    );
    bars.push({ label, alone, usual, meter });
    rows[label] = {
      'alone, µs': alone,
      'usual adds': spread(rounds, (round) => added(round, 'usual'), 0),
      'meter adds': spread(rounds, (round) => added(round, 'meter'), 0),
      'meter ÷ usual': spread(rounds, (round) => added(round, 'meter') / added(round, 'usual')),
      'throughput, meter ÷ usual': spread(rounds, ({ meter, usual }) => meter.perSecond / usual.perSecond),
      'Redis µs: usual, meter': ['usual', 'meter']
        .map((limiter) => Math.round(median(rounds, (round) => round[limiter].redisCpu)))
        .join(', '),
    };
  }
  await Promise.all(Object.values(servers).map((server) => server.stop()));
  console.table(rows);
}
if (chosen.length === 0 && CONNECTIONS > 1) writeFileSync(CHART, chart(bars));
process.exit();
