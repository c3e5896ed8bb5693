import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

/** A new folder beneath the one that the global setup removes. */
export const temporaryFolder = () => mkdtempSync(join(process.env.CAFESOCIAL_TEST_FOLDER, 'test-'));

// Below the ports that the kernel gives out, which a connection could take before the server does. Each worker has its own.
let nextPort = 20_000 + 2000 * Number(process.env.VITEST_POOL_ID ?? 0) + randomInt(1000);

export async function freePort() {
  const port = nextPort++;
  const server = createServer().listen(port, '127.0.0.1');
  const isFree = await once(server, 'listening').then(Boolean, () => false);
  if (!isFree) return freePort();
  await once(server.close(), 'close');
  return port;
}

/** Keeps what a child prints, and lets a test wait for a line of it or for its end. */
export function watch(child) {
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      child.emit('output');
    });
  }
  const closed = once(child, 'close').then(([code]) => code);
  return {
    closed,
    output: () => output,
    signal: (name) => child.kill(name),
    async printed(pattern) {
      while (!pattern.test(output)) {
        const hasEnded = await Promise.race([
          once(child, 'output').then(() => false),
          closed.then(() => true),
        ]);
        if (hasEnded && !pattern.test(output))
          throw new Error(`Ended without printing ${pattern}:\n${output}`);
      }
      return pattern.exec(output);
    },
    end(signal = 'SIGKILL') {
      child.kill(signal);
      return closed;
    },
  };
}
