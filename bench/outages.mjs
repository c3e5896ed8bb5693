// How quickly requests are answered while Redis is away, and how soon counting is shared again.
import { setTimeout as sleep } from 'node:timers/promises';
import { drive, percentile, post, ROOMY_PLAN, timed } from './support/measure.mjs';
import { serve, startRedis } from './support/servers.mjs';

const PING = '{"query":"{ __typename }"}';
const OUTAGE_MS = 5000;

let redis = await startRedis();
const OUTAGES = {
  killed: {
    fail: () => redis.stop('SIGKILL'),
    async recover() {
      redis = await startRedis(redis.port);
    },
  },
  frozen: { fail: () => redis.signal('SIGSTOP'), recover: () => redis.signal('SIGCONT') },
};

async function untilRedisIsUp({ url }) {
  while ((await (await fetch(`${url}/health/ready`)).json()).redis !== 'up') await sleep(20);
}

const rows = [];
for (const onStoreFailure of ['local', 'allow', 'deny']) {
  const policy = { onStoreFailure, plans: { anonymous: ROOMY_PLAN } };
  const gateway = await serve({ policy, env: { REDIS_URL: redis.url } });
  await drive(() => post(gateway.endpoint, PING), { connections: 8, seconds: 5 });
  for (const [outage, { fail, recover }] of Object.entries(OUTAGES)) {
    const responses = [];
    const send = async () => responses.push(await post(gateway.endpoint, PING));
    const load = drive(send, { connections: 8, seconds: 10 });
    await sleep(1000);
    await fail();
    await sleep(OUTAGE_MS);
    await recover();
    const resumed = await timed(() => untilRedisIsUp(gateway));
    await load;
    rows.push({
      onStoreFailure,
      outage,
      requests: responses.length,
      statuses: [...new Set(responses.map(({ status }) => status))].join(),
      'slowest ms': Math.round(
        percentile(
          responses.map(({ ms }) => ms),
          1,
        ),
      ),
      'resumed after ms': Math.round(resumed.ms),
    });
  }
  await gateway.stop();
}
console.table(rows);
process.exit();
