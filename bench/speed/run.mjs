// The gateway against its peers, on the same schema, resolvers and data. Name peers to run only those.
import assert from 'node:assert/strict';
import { logInMembers, seededDatabase, startPostgres } from '../support/database.mjs';
import { inTurn, interleave, rawPost } from '../support/load.mjs';
import { dataFrom, ROOMY_PLAN, range } from '../support/measure.mjs';
import { POST_SCREEN, TIMELINE_SCREEN } from '../support/screens.mjs';
import { serve, startProgram, startRedis } from '../support/servers.mjs';
import { POSTS } from './api.mjs';

const CLIENTS = 1000;
const ROUNDS = { rounds: 5, seconds: 3, warmUpSeconds: 10, connections: 50 };
const PEERS = [
  'yoga',
  'yoga-limited',
  'apollo-limited',
  'mercurius-limited',
  'mercurius',
  'yoga-size-check-in-front',
  'bare',
];
const SCREENS = {
  post: (n) => ({ query: POST_SCREEN, variables: { id: `pub_${n}` } }),
  timeline: (n) => ({ query: TIMELINE_SCREEN, variables: { after: n % 10 ? `at_${n}` : null } }),
};

const [postgres, redis] = [await startPostgres(), await startRedis()];
const database = await seededDatabase(postgres, CLIENTS);
const clients = await logInMembers(database.sql, CLIENTS);
const env = { REDIS_URL: redis.url, DATABASE_URL: database.url, NODE_ENV: 'production' };

const servers = {
  ours: await serve({ script: 'bench/speed/ours.mjs', policy: { plans: { member: ROOMY_PLAN } }, env }),
};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : PEERS) {
  servers[name] = await startProgram(['bench/speed/peer.mjs', name], env);
}

for (const [screen, bodyFor] of Object.entries(SCREENS)) {
  const sample = (server) => dataFrom(server, bodyFor(7), clients[0]);
  const requests = range(POSTS - 21, (n) => rawPost(bodyFor(n), clients[n % CLIENTS]));
  const table = await interleave(servers, inTurn(requests), ROUNDS);
  for (const server of Object.values(servers))
    assert.deepEqual(await sample(server), await sample(servers.ours));
  console.log(`The ${screen} screen`);
  console.table(table);
}
await servers.ours.stop();
await database.sql.end();
await postgres.stop();
process.exit();
