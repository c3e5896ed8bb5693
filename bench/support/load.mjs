import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { percentile, range } from './measure.mjs';

/** Not counted. While a server waits for its turn, V8 shrinks its heap and its caches expire. */
const LEAD_IN_SECONDS = 1;

/** A request as the bytes that are sent. */
export function rawPost(body, headers = {}) {
  const json = JSON.stringify(body);
  const all = {
    host: 'localhost',
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(json),
    ...headers,
  };
  const head = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`POST /graphql HTTP/1.1\r\n${head.join('')}\r\n${json}`);
}

/** User and system time of all of a process's threads. Linux counts it in hundredths of a second. */
export function cpuMicroseconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10_000;
}

/**
 * Sends requests back to back on each connection, and fails on an answer that is not the one expected.
 * It is on bare sockets because an HTTP client needs more CPU than the fastest servers, with which it shares a machine.
 */
export async function load({ url, pid, status = 200 }, nextRequest, { connections, seconds }) {
  const [startedAt, cpuAtStart, times] = [performance.now(), cpuMicroseconds(pid), []];
  const connection = () =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: '127.0.0.1', port: new URL(url).port, noDelay: true }).on(
        'error',
        reject,
      );
      let [received, sentAt] = ['', 0];
      function send() {
        [received, sentAt] = ['', performance.now()];
        if (sentAt - startedAt < seconds * 1000) socket.write(nextRequest());
        else socket.end(resolve);
      }
      socket.setEncoding('latin1').on('connect', send);
      socket.on('data', (chunk) => {
        received += chunk;
        const bodyStart = received.indexOf('\r\n\r\n') + 4;
        const length = /content-length: (\d+)/i.exec(received)?.[1];
        if (bodyStart < 4 || received.length < bodyStart + Number(length)) return;
        const isExpected =
          received.startsWith(`HTTP/1.1 ${status}`) &&
          (status !== 200 || !received.includes('"errors":', bodyStart));
        if (!isExpected) return reject(new Error(`Unexpected answer: ${received}`));
        times.push(performance.now() - sentAt);
        send();
      });
    });
  await Promise.all(range(connections, connection));
  return {
    requests: times.length,
    perSecond: times.length / ((performance.now() - startedAt) / 1000),
    p50: percentile(times, 0.5),
    p99: percentile(times, 0.99),
    cpu: (cpuMicroseconds(pid) - cpuAtStart) / times.length,
  };
}

/** Each request in turn, for ever. */
export function inTurn(requests) {
  let sent = 0;
  return () => requests[sent++ % requests.length];
}

/** Gives each server its turn in every round, so that a slow minute of the machine falls on all of them. */
export async function interleave(servers, nextRequest, { rounds, warmUpSeconds, ...options }) {
  const results = Object.fromEntries(Object.keys(servers).map((name) => [name, []]));
  for (const server of Object.values(servers))
    await load(server, nextRequest, { ...options, seconds: warmUpSeconds });
  for (let round = 0; round < rounds; round++) {
    for (const [name, server] of Object.entries(servers)) {
      await load(server, nextRequest, { ...options, seconds: LEAD_IN_SECONDS });
      results[name].push(await load(server, nextRequest, options));
    }
  }
  const median = (runs, measure) =>
    percentile(
      runs.map((run) => run[measure]),
      0.5,
    );
  const row = (runs) => ({
    'a second': Math.round(median(runs, 'perSecond')),
    slowest: Math.round(Math.min(...runs.map(({ perSecond }) => perSecond))),
    fastest: Math.round(Math.max(...runs.map(({ perSecond }) => perSecond))),
    'p50 ms': Number(median(runs, 'p50').toFixed(2)),
    'p99 ms': Number(median(runs, 'p99').toFixed(1)),
    'CPU µs': Math.round(median(runs, 'cpu')),
    'ours ÷ this': Number((median(results.ours, 'perSecond') / median(runs, 'perSecond')).toFixed(2)),
  });
  return Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, row(runs)]));
}
