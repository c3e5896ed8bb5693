// The time that the proxy adds to an upstream, one request at a time, with budgets in Redis.
import { inTurn, interleave, load, rawPost } from './support/load.mjs';
import { ROOMY_PLAN, range } from './support/measure.mjs';
import { POST_SCREEN, TIMELINE_SCREEN } from './support/screens.mjs';
import { serve, startProgram, startRedis } from './support/servers.mjs';

const ROUNDS = { rounds: 7, seconds: 1, warmUpSeconds: 2, connections: 1 };
const SCREENS = {
  post: (n) => ({ query: POST_SCREEN, variables: { id: `pub_${n}` } }),
  timeline: (n) => ({ query: TIMELINE_SCREEN, variables: { after: `at_${n}` } }),
};

const env = { REDIS_URL: (await startRedis()).url, NODE_ENV: 'production' };
const upstream = await startProgram(['bench/speed/peer.mjs', 'yoga'], env);
const ours = await serve({
  args: ['proxy', '--upstream', `${upstream.url}/graphql`],
  policy: { plans: { anonymous: ROOMY_PLAN } },
  env,
});
for (const [screen, bodyFor] of Object.entries(SCREENS)) {
  const requests = inTurn(range(1000, (n) => rawPost(bodyFor(n))));
  // One connection would take minutes to give V8 enough requests to optimise for.
  await load(ours, requests, { connections: 50, seconds: 15 });
  const table = await interleave({ ours, upstream }, requests, ROUNDS);
  const [through, direct] = [table.ours['p50 ms'], table.upstream['p50 ms']];
  console.log(
    `The ${screen} screen: ${direct} ms directly, and ${(through - direct).toFixed(2)} ms more by the proxy.`,
  );
  console.table(table);
}
process.exit();
