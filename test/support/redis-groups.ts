import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { times } from './client.ts';
import { freePort, temporaryFolder } from './processes.ts';
import { startRedis } from './redis.ts';

const SLOTS = 16_384;
const PATIENTLY = { timeout: 30_000, interval: 100 };

/** Three masters, with a third of the slots each. */
export async function startCluster() {
  const nodes = [];
  for (const n of [0, 1, 2]) {
    const busPort = await freePort();
    const node = await startRedis('--cluster-enabled', 'yes', '--cluster-port', busPort);
    const [from, to] = [n, n + 1].map((third) => Math.floor((SLOTS * third) / 3));
    await node.client.cluster('ADDSLOTS', ...times(to - from, (slot) => from + slot));
    await nodes[0]?.client.cluster('MEET', '127.0.0.1', node.port, busPort);
    nodes.push(node);
  }
  await vi.waitFor(async () => {
    for (const { client } of nodes) expect(await client.cluster('INFO')).toContain('cluster_state:ok');
  }, PATIENTLY);
  return {
    nodes,
    url: `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`)}`,
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}

/** A master, its replica, and a Sentinel that promotes the replica half a second after the master goes. */
export async function startSentinel() {
  const master = await startRedis('--repl-diskless-sync-delay', '0');
  const replica = await startRedis('--replicaof', '127.0.0.1', master.port);
  await vi.waitFor(
    async () => expect(await master.client.info('replication')).toContain('state=online'),
    PATIENTLY,
  );
  const settings = join(temporaryFolder(), 'sentinel.conf');
  writeFileSync(
    settings,
    `sentinel monitor main 127.0.0.1 ${master.port} 1\nsentinel down-after-milliseconds main 500\n`,
  );
  const sentinel = await startRedis(settings, '--sentinel');
  await vi.waitFor(async () => {
    const [known] = await sentinel.client.call('SENTINEL', 'REPLICAS', 'main');
    expect(JSON.stringify(known)).toMatch(/master-link-status"[,:]"ok/);
  }, PATIENTLY);
  return {
    master,
    replica,
    url: `redis+sentinel://127.0.0.1:${sentinel.port}/main`,
    stop: () => Promise.all([sentinel, master, replica].map((server) => server.stop())),
  };
}
