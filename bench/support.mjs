import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const folder = mkdtempSync(join(tmpdir(), 'cafesocial-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

/** Starts the built gateway on loopback, and resolves once it is listening. */
export async function serve(env = {}) {
  const child = spawn(process.execPath, ['dist/cli/main.js', 'serve'], {
    env: { PORT: '0', DATA_DIR: folder, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = new Promise((resolve) => child.on('close', resolve));
  for await (const line of createInterface(child.stdout)) {
    if (!line.includes('"msg":"Listening"')) continue;
    setImmediate(() => child.stdout.resume());
    return {
      endpoint: `${JSON.parse(line).url}/graphql`,
      pid: child.pid,
      stop: () => child.kill() && closed,
    };
  }
  throw new Error('The gateway did not start. Run `npm run build` first.');
}

export async function post(endpoint, body, headers = {}) {
  const init = { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } };
  return (await fetch(endpoint, init)).json();
}

export async function timed(work) {
  const startedAt = performance.now();
  const result = await work();
  return { result, ms: performance.now() - startedAt };
}

export function summary(times) {
  const sorted = times.toSorted((a, b) => a - b);
  return { 'median ms': Math.round(sorted[sorted.length >> 1]), 'slowest ms': Math.round(sorted.at(-1)) };
}
