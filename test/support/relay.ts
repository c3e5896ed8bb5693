import { buffer } from 'node:stream/consumers';
import { listening } from './upstreams.ts';

/**
 * Stands between a client and a real gateway, as a load balancer does. Each request meets the next of `faults`,
 * which is given the response and a way to pass the request on. With none left, it is relayed.
 */
export async function relayTo(endpoint) {
  const it = { faults: [], received: [] };
  const { url } = await listening(async (req, res) => {
    const body = req.method === 'POST' ? await buffer(req) : undefined;
    it.received.push({ at: performance.now(), key: req.headers['idempotency-key'], body: body?.toString() });
    const { 'content-length': _, ...headers } = req.headers;
    const forward = () => fetch(new URL(req.url, endpoint), { method: req.method, headers, body });
    await (it.faults.shift() ?? relay)(res, forward);
  });
  return Object.assign(it, { url });
}

async function relay(res, forward) {
  const response = await forward();
  res.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
}

export const answerWith = (status, headers) => (res) =>
  res.writeHead(status, headers).end('From the balancer.');

export async function cutAfterRunning(res, forward) {
  await (await forward()).text();
  res.destroy();
}

export async function cutMidBody(res, forward) {
  const text = await (await forward()).text();
  res.writeHead(200, { 'content-type': 'application/json' }).write(text.slice(0, 10), () => res.destroy());
}
