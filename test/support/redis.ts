import { spawn } from 'node:child_process';
import { Redis } from 'ioredis';
import { freePort, temporaryFolder, watch } from './processes.ts';
import { programs } from './programs.ts';

/** A private redis-server, and a client of it for the test's own use. */
export async function startRedis(...options) {
  const port = await freePort();
  const cwd = temporaryFolder();
  let server;
  async function start() {
    server = watch(
      spawn(programs.redis, [...options, '--port', port, '--bind', '127.0.0.1', '--save', ''], { cwd }),
    );
    await server.printed(/Ready to accept connections|Sentinel ID/);
  }
  await start();
  const client = new Redis(port, '127.0.0.1').on('error', () => {});
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    client,
    start,
    kill: () => server.end(),
    freeze: () => server.signal('SIGSTOP'),
    thaw: () => server.signal('SIGCONT'),
    async stop() {
      client.disconnect();
      await server.end();
    },
  };
}
