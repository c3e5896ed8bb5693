import { execFileSync } from 'node:child_process';
import { Agent, request } from 'node:http';

const agent = new Agent({ keepAlive: true });

/** Several times cheaper than `fetch`, which matters when the load shares a machine with the server. */
export function post(endpoint, body, headers = {}) {
  const options = { method: 'POST', agent, headers: { 'content-type': 'application/json', ...headers } };
  return new Promise((resolve, reject) => {
    const startedAt = performance.now();
    request(endpoint, options, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk) => {
        text += chunk;
      });
      response.on('end', () =>
        resolve({ status: response.statusCode, text, ms: performance.now() - startedAt }),
      );
    })
      .on('error', reject)
      .end(body);
  });
}

export async function dataFrom({ url }, body, headers) {
  return JSON.parse((await post(`${url}/graphql`, JSON.stringify(body), headers)).text).data;
}

/** Calls `send` back to back on each connection, and resolves with how many calls a second that made. */
export async function drive(send, { connections, seconds = 3600, requests = Number.POSITIVE_INFINITY }) {
  const startedAt = performance.now();
  let sent = 0;
  const connection = async () => {
    while (sent < requests && performance.now() - startedAt < seconds * 1000) await send(sent++);
  };
  await Promise.all(Array.from({ length: connections }, connection));
  return sent / ((performance.now() - startedAt) / 1000);
}

export async function timed(work) {
  const startedAt = performance.now();
  const result = await work();
  return { result, ms: performance.now() - startedAt };
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export function summary(times) {
  return { 'median ms': Math.round(percentile(times, 0.5)), 'slowest ms': Math.round(percentile(times, 1)) };
}

export function residentMegabytes(pid) {
  return Math.round(execFileSync('ps', ['-o', 'rss=', '-p', pid], { encoding: 'utf8' }) / 1024);
}

export const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));

export const ROOMY_PLAN = {
  capacity: 1e9,
  refillPerSecond: 1e8,
  maxQueryCost: 1e6,
  maxInFlight: 1000,
  dailyQuota: 2e9,
};
