import { expect, test, vi } from 'vitest';
import { scriptedProxy } from '../support/upstreams.ts';

const BOOKS = '{ books(first: 10) { title } }';
const policy = { proxy: { timeoutSeconds: 0.5, maxResponseBytes: 1000 } };
const outcomeOf = ({ status, code, cost }) => [status, code, cost.charged];

test.for([
  ['is silent', () => {}, 504],
  ['stalls in its body', (res) => res.write('{"data":'), 504],
  ['answers HTML', (res) => res.writeHead(500).end('<h1>Oops</h1>'), 502],
  ['answers other JSON', (res) => res.end('{"ok":true}'), 502],
  ['answers data that is no object', (res) => res.end('{"data":7}'), 502],
  ['does not speak HTTP', (res) => res.socket.end('nonsense\r\n\r\n'), 502],
  ['redirects', (res) => res.writeHead(307, { location: '/elsewhere' }).end(), 502],
  ['answers too much', (res) => res.end(JSON.stringify({ data: { echo: 'x'.repeat(2000) } })), 502],
  ['turns the caller away in its own words', (res) => res.writeHead(401).end('Log in.'), 401],
])('an upstream that %s earns no refund, and the next request is served', async ([, answer, status]) => {
  const proxy = await scriptedProxy(policy);
  const healthy = proxy.answer;
  proxy.answer = answer;
  expect(outcomeOf(await proxy.anonymous.query(BOOKS))).toEqual([status, 'UPSTREAM_FAILED', 10]);
  proxy.answer = healthy;
  expect((await proxy.anonymous.query(BOOKS)).data).toEqual({ books: [] });
});

test("an upstream's own 503 is passed on and refunded", async () => {
  const proxy = await scriptedProxy();
  proxy.answer = (res) => res.writeHead(503, { 'retry-after': '7' }).end('{"errors":[{"message":"Busy."}]}');
  const { status, headers, error, cost } = await proxy.anonymous.query(BOOKS);
  expect([status, headers.get('retry-after'), error, cost.charged]).toEqual([
    503,
    '7',
    { message: 'Busy.' },
    0,
  ]);
});

test('when the connection drops, a query is sent once more and a mutation is not', async () => {
  const proxy = await scriptedProxy();
  proxy.answer = (res) => res.destroy();
  expect((await proxy.anonymous.query('mutation { logIn }')).status).toBe(502);
  expect(proxy.received).toHaveLength(1);
  expect((await proxy.anonymous.query(BOOKS)).status).toBe(502);
  expect(proxy.received).toHaveLength(3);
});

test('a dead upstream costs nothing, and is used again once it is back', async () => {
  const proxy = await scriptedProxy();
  proxy.stopUpstream();
  for (let request = 0; request < 7; request++) {
    expect(outcomeOf(await proxy.anonymous.query(BOOKS))).toEqual([502, 'UPSTREAM_FAILED', 0]);
  }
  await proxy.startUpstream();
  await vi.waitFor(async () => expect((await proxy.anonymous.query(BOOKS)).status).toBe(200), 10_000);
  expect(proxy.logs.map(({ msg }) => msg).filter((msg) => msg.includes('upstream'))).toEqual([
    'The upstream is down',
    'The upstream is back',
  ]);
});

test.for([
  [500, 5],
  [431, 7],
])('after five answers of %i in a row, %i of seven requests have been sent', async ([status, sent]) => {
  const proxy = await scriptedProxy();
  vi.useFakeTimers({ toFake: ['Date'] });
  proxy.answer = (res) => res.writeHead(status).end();
  for (let request = 0; request < 7; request++) await proxy.anonymous.query(BOOKS);
  vi.useRealTimers();
  expect(proxy.received).toHaveLength(sent);
});

test('connections are kept alive', async () => {
  const proxy = await scriptedProxy();
  const [healthy, sockets] = [proxy.answer, new Set()];
  proxy.answer = (res) => sockets.add(res.socket) && healthy(res);
  for (let request = 0; request < 10; request++) await proxy.anonymous.query(BOOKS);
  expect(sockets.size).toBeLessThan(3);
});
