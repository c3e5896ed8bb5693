// What real servers and clients do with HTTP, through each header policy and in shadow mode.
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../src/platform/secrets.ts';
import { appForTest } from '../support/app.ts';
import { BOOKSHOPS } from '../support/bookshop.ts';
import { clientOf, times } from '../support/client.ts';
import { fileWith } from '../support/command.ts';
import { freePort } from '../support/processes.ts';
import { socketTo } from '../support/sockets.ts';
import { listening, proxyTo, SHOP, scriptedProxy } from '../support/upstreams.ts';

const BOOKS = '{ books(first: 10) { title } }';
const EMPTY = '{"data":{"books":[]}}';
const JSON_TYPE = { 'content-type': 'application/json' };
const ENFORCING = { transparent: {}, 'allow-list': { proxy: { transparent: false } } };
const MODES = { ...ENFORCING, shadow: { mode: 'shadow' } };
const shop = () => fileWith(SHOP, 'shop.graphql');

/** Node's own client shows bytes and trailers as they came. */
async function exchange(url, headers = {}) {
  const options = {
    method: 'POST',
    headers: { ...JSON_TYPE, ...headers },
    maxHeaderSize: 100_000,
    agent: false,
  };
  const [response] = await once(httpRequest(url, options).end(JSON.stringify({ query: BOOKS })), 'response');
  const text = (await buffer(response)).toString('latin1');
  return { status: response.statusCode, headers: response.headers, text, trailers: response.trailers };
}

test('with no settings, an API at its own path keeps its session header, and is counted as /graphql', async () => {
  const { url } = await listening((req, res) =>
    req.url === '/shop-api' ? res.setHeader('Shop-Token', 'abc').end(EMPTY) : res.writeHead(404).end(),
  );
  const proxy = await proxyTo(url.replace('graphql', 'shop-api'), { schema: shop() });
  const { headers, cost } = await clientOf(`${proxy.url}/shop-api`).query(BOOKS);
  expect([headers.get('shop-token'), cost.requestedQueryCost]).toEqual(['abc', 10]);
  expect(await proxy.metrics()).toContain('seconds_count{route="/graphql",status="200"} 1');
});

test("a page that the upstream's CORS allows may read the budget's headers", async () => {
  const { url } = await listening(({ headers: { origin } }, res) => {
    if (origin)
      res
        .setHeader('Access-Control-Allow-Origin', origin)
        .setHeader('Access-Control-Expose-Headers', 'Shop-Token');
    res.end(EMPTY);
  });
  const { endpoint } = await proxyTo(url, { schema: shop() });
  const exposedTo = async (headers) =>
    (await exchange(endpoint, headers)).headers['access-control-expose-headers'];
  expect(await exposedTo({ origin: 'https://app.example' })).toMatch(/^Shop-Token, RateLimit, /);
  expect(await exposedTo({})).toBeUndefined();
});

describe.for(Object.entries(MODES))('in %s mode', ([mode, policy]) => {
  test('a query is sent again if its connection is dropped, and a mutation is not', async () => {
    const proxy = await scriptedProxy(policy);
    const healthy = proxy.answer;
    const dropOnce = () => {
      proxy.answer = (res) => {
        proxy.answer = healthy;
        res.destroy();
      };
    };
    dropOnce();
    expect((await proxy.anonymous.query(BOOKS)).data).toEqual({ books: [] });
    dropOnce();
    expect((await proxy.anonymous.query('mutation { logIn }')).status).toBe(502);
    expect(proxy.received.map(({ body }) => body.includes('logIn'))).toEqual([false, false, true]);
  });

  test('a large cookie passes both ways, and headers past 64 KiB get 431 and a line in the log', async () => {
    const cookie = `a=${'x'.repeat(20_000)}`;
    const proxy = await scriptedProxy(policy);
    proxy.answer = (res) => res.setHeader('set-cookie', cookie).end(EMPTY);
    const { status, headers } = await exchange(proxy.endpoint, { cookie });
    expect([status, headers['set-cookie'], proxy.received[0].headers.cookie]).toEqual([
      200,
      [cookie],
      cookie,
    ]);
    expect((await exchange(proxy.endpoint, { cookie: cookie.repeat(4) })).status).toBe(431);
    await vi.waitFor(() => expect(proxy.logs.filter((line) => line.status === 431)).toHaveLength(1));
  });

  test('a batch and a deferred answer keep their cookies, and the type keeps its parameters', async () => {
    const proxy = await scriptedProxy(policy);
    proxy.answer = (res) => res.setHeader('set-cookie', ['a=1', 'b=2']).end(`[${EMPTY}]`);
    expect((await proxy.anonymous.post([{ query: BOOKS }])).headers.getSetCookie()).toEqual(['a=1', 'b=2']);

    const type = 'multipart/mixed; boundary="-"; deferSpec=20220824';
    const part = (json) =>
      `\r\nContent-Type: application/json\r\nContent-Length: ${json.length}\r\n\r\n${json}\r\n---`;
    const parts = [
      '{"data":{},"hasNext":true}',
      '{"incremental":[{"path":[],"data":{"books":[]}}],"hasNext":false}',
    ];
    proxy.answer = (res) =>
      res
        .writeHead(200, { 'content-type': type, 'set-cookie': 'c=3' })
        .end(`\r\n---${parts.map(part).join('')}--\r\n`);
    const { headers, text } = await proxy.anonymous.query(`{ ... @defer ${BOOKS} }`, {}, { accept: type });
    expect([headers.get('content-type'), headers.getSetCookie()]).toEqual([type, ['c=3']]);
    const sent = [...text.matchAll(/Content-Length: (\d+)\r\n\r\n(.+)\r\n/g)];
    expect(sent.map(([, length, json]) => [json.length - length, 'extensions' in JSON.parse(json)])).toEqual(
      times(2, () => [0, mode !== 'shadow']),
    );
  });

  test("Apollo's multipart subscriptions pass, and each event is charged", async () => {
    const proxy = await scriptedProxy(policy);
    const part = (json) => `\r\nContent-Type: application/json\r\n\r\n${json}\r\n--graphql`;
    const event = '{"payload":{"data":{"sold":{"title":"Emma"}}}}';
    const type = 'multipart/mixed;boundary="graphql";subscriptionSpec=1.0';
    proxy.answer = (res) =>
      res
        .writeHead(200, { 'content-type': type })
        .end(`\r\n--graphql${['{}', event, event].map(part).join('')}--\r\n`);
    const { text } = await proxy.anonymous.query(
      'subscription { sold { title } }',
      {},
      { accept: `${type}, application/json` },
    );
    const results = [...text.matchAll(/\r\n\r\n(.+)\r\n/g)].map(([, json]) => JSON.parse(json));
    expect(results).toMatchObject([{}, JSON.parse(event), JSON.parse(event)]);
    await expect.poll(() => proxy.usageOf('anonymous', 'points')).toEqual({ points: 3 });
  });

  test('an answer in Latin-1 keeps its bytes', async () => {
    const proxy = await scriptedProxy(policy);
    const answer = '{"data":{"books":[{"title":"Caf\xe9"}]}}';
    proxy.answer = (res) =>
      res.setHeader('content-type', 'application/json; charset=iso-8859-1').end(answer, 'latin1');
    expect((await exchange(proxy.endpoint)).text).toContain(answer.slice(0, -1));
    await expect.poll(() => proxy.usageOf('anonymous', 'points')).toEqual({ points: 1 });
  });

  test('an upload keeps a length, and its files may have any name', async () => {
    const upstream = await BOOKSHOPS['Apollo Server']();
    const lengths = [];
    const { url } = await listening(async (req, res) => {
      const body = await buffer(req);
      lengths.push(Number(req.headers['content-length']) - body.length);
      const { 'content-type': type } = req.headers;
      const init = {
        method: 'POST',
        body,
        headers: { 'content-type': type, 'apollo-require-preflight': '1' },
      };
      res.end(await (await fetch(upstream.endpoint, init)).text());
    });
    const { endpoint } = await proxyTo(url, { policy });
    const content = 'x'.repeat(100_000);
    for (const name of ['files[0]', 'a photo', 'operations[query]']) {
      const body = new FormData();
      const query = 'mutation ($file: Upload!) { store(file: $file) { name sha256 } }';
      body.set('operations', JSON.stringify({ query, variables: { file: null } }));
      body.set('map', JSON.stringify({ [name]: ['variables.file'] }));
      body.set(name, new File([content], 'a.txt'));
      const { data } = await (await fetch(endpoint, { method: 'POST', body })).json();
      expect(data).toEqual({ store: { name: 'a.txt', sha256: sha256(content) } });
    }
    upstream.stop();
    expect(new Set(lengths)).toEqual(new Set([0]));
  });

  test('an upstream that is the proxy itself is refused at once, by HTTP and on a socket', async () => {
    const PORT = String(await freePort());
    const proxy = await proxyTo(`http://127.0.0.1:${PORT}/graphql`, {
      policy,
      schema: shop(),
      env: { PORT },
    });
    expect(await proxy.anonymous.query(BOOKS)).toMatchObject({ status: 508, code: 'UPSTREAM_FAILED' });
    await expect(socketTo(proxy).query(BOOKS)).rejects.toMatchObject({
      message: expect.stringContaining('508'),
    });
    await vi.waitFor(() => expect(proxy.logs.filter(({ status }) => status === 508)).toHaveLength(2));
  });

  test('a client that hangs up counts as 499, and the life of a stream is not latency', async () => {
    const proxy = await scriptedProxy(policy);
    const leaving = new AbortController();
    proxy.answer = (res) => {
      leaving.abort();
      setTimeout(() => res.end(EMPTY), 300);
    };
    await fetch(`${proxy.endpoint}?query=${BOOKS}`, { signal: leaving.signal }).catch(() => {});
    await expect.poll(proxy.metrics).toContain('seconds_count{route="/graphql",status="499"} 1');

    let endedAt;
    proxy.answer = (res) => {
      res.writeHead(200, { 'content-type': 'text/event-stream' }).write(':\n\n');
      endedAt = performance.now() + 500;
      setTimeout(() => res.end(), 500);
    };
    const startedAt = performance.now();
    await proxy.anonymous.query('subscription { sold { title } }', {}, { accept: 'text/event-stream' });
    const line = await vi.waitUntil(() =>
      proxy.logs.find(({ route, status }) => route === '/graphql' && status === 200),
    );
    expect(line.ms).toBeLessThan(endedAt - startedAt);
  });

  test('GraphiQL has the meter at /graphql/explorer, and its estimates do not run', async () => {
    const { url, received } = await scriptedProxy(policy);
    const page = await fetch(`${url}/graphql/explorer`, { headers: { accept: 'text/html' } });
    expect(await page.text()).toContain('<title>GraphiQL</title>');
    const explorer = clientOf(`${url}/graphql/explorer`);
    expect(
      (await explorer.query('mutation { logIn }', {}, { 'graphql-cost': 'estimate' })).cost
        .requestedQueryCost,
    ).toBe(10);
    expect(received).toEqual([]);
    expect(await explorer.query(BOOKS)).toMatchObject({
      data: { books: [] },
      cost: { requestedQueryCost: 10 },
    });
  });
});

describe.for(Object.entries(ENFORCING))('when enforcing in %s mode', ([mode, policy]) => {
  test('an upstream that hangs opens the breaker', async () => {
    const proxy = await scriptedProxy({ proxy: { ...policy.proxy, timeoutSeconds: 0.1 } });
    proxy.answer = () => {};
    const statuses = await Promise.all(times(5, async () => (await proxy.anonymous.query(BOOKS)).status));
    expect(statuses).toEqual(times(5, () => 504));
    await vi.waitFor(() => expect(proxy.logs.map(({ msg }) => msg)).toContain('The upstream is down'), 5000);
    expect(await proxy.anonymous.query(BOOKS)).toMatchObject({ status: 502, cost: { charged: 0 } });
  });

  test.for([
    [429, { ratelimit: '"api";r=0;t=30' }, '"api";r=0;t=30'],
    [200, { ratelimit: 'limit=10, remaining=2, reset=5' }, 'limit=10, remaining=2, reset=5'],
    [200, { 'x-ratelimit-remaining': '3' }, undefined],
    [200, { ratelimit: '"api";r=999999;t=1' }, expect.stringContaining('"points"')],
  ])("of our budget and the upstream's %i %j, the stricter stands", async ([status, headers, expected]) => {
    const proxy = await scriptedProxy(policy);
    proxy.answer = (res) => res.writeHead(status, headers).end(EMPTY);
    expect((await exchange(proxy.endpoint)).headers.ratelimit).toEqual(expected);
  });

  test('the upstream gets Via, our X-Client-Id and the real address, and the client a deprecation notice', async () => {
    const terms = { since: '2020-01-01', sunset: '2020-06-01', link: 'https://example.com/moved' };
    const proxy = await scriptedProxy({ ...policy, deprecations: { 'Book.title': terms } });
    const { headers } = await exchange(proxy.endpoint, {
      'x-client-id': 'prt_9',
      'x-forwarded-for': '10.1.1.1',
    });
    expect(headers.sunset).toBe('Mon, 01 Jun 2020 00:00:00 GMT');
    expect(proxy.received[0].headers).toMatchObject({
      via: expect.stringMatching(/^1\.1 cafesocial-/),
      'x-client-id': 'ip:127.0.0.1',
      'x-forwarded-for': mode === 'transparent' ? '10.1.1.1, 127.0.0.1' : '127.0.0.1',
    });
  });

  test('a loop through another server is refused', async () => {
    let proxy;
    const { url } = await listening((req, res) =>
      req.pipe(
        httpRequest(proxy.endpoint, { method: 'POST', headers: req.headers }, (it) =>
          it.pipe(res.writeHead(it.statusCode)),
        ),
      ),
    );
    proxy = await proxyTo(url, { policy, schema: shop() });
    expect((await proxy.anonymous.query(BOOKS)).status).toBe(508);
  });
});

test.for([
  ['serve', () => appForTest({ policy: { limits: { maxBatchSize: 10 } } })],
  ...Object.entries(ENFORCING).map(([mode, policy]) => [mode, () => scriptedProxy(policy)]),
])(
  '%s takes a gzipped request, and refuses a wrong type with 415 and a batch of 11 with 413',
  async ([, start]) => {
    const { anonymous } = await start();
    const operation = { query: '{ __typename }' };
    const zipped = (text) => ({
      method: 'POST',
      headers: { ...JSON_TYPE, 'content-encoding': 'gzip' },
      body: gzipSync(text),
    });
    const responses = [
      await anonymous.request(zipped(JSON.stringify(operation))),
      await anonymous.request(zipped(' '.repeat(2_000_000))),
      await anonymous.post(operation, { 'content-type': 'text/plain' }),
      await anonymous.post(times(11, () => operation)),
    ];
    expect(responses.map(({ status, cost }) => [status, cost.charged])).toEqual(
      [200, 413, 415, 413].map((it) => [it, 1]),
    );
  },
);

test.for([
  ['serve', () => appForTest({ policy: { corsOrigins: ['https://app.example'] } })],
  [
    'the allow-list',
    () => scriptedProxy({ ...ENFORCING['allow-list'], corsOrigins: ['https://app.example'] }),
  ],
])('%s takes a form only from a site that may send JSON', async ([, start]) => {
  const { endpoint } = await start();
  const body = new FormData();
  body.set('operations', '{"query":"{ __typename }"}');
  body.set('map', '{}');
  const statusFrom = async (origin) =>
    (await fetch(endpoint, { method: 'POST', body, headers: { origin } })).status;
  expect([await statusFrom('https://app.example'), await statusFrom('https://evil.example')]).toEqual([
    200, 400,
  ]);
});

test('a transparent proxy honours no-transform, drops a digest that the cost outdates, and passes trailers', async () => {
  const proxy = await scriptedProxy();
  const digest = { 'repr-digest': 'sha-256=:abc=:' };
  proxy.answer = (res) => res.writeHead(200, { ...digest, 'cache-control': 'no-transform' }).end(EMPTY);
  expect(await exchange(proxy.endpoint)).toMatchObject({
    text: EMPTY,
    headers: { ...digest, ratelimit: expect.any(String) },
  });

  proxy.answer = (res) => {
    res.writeHead(200, { ...digest, trailer: 'Server-Timing' }).addTrailers({ 'Server-Timing': 'db;dur=3' });
    res.end(EMPTY);
  };
  const { text, headers, trailers } = await exchange(proxy.endpoint);
  expect([text.includes('"cost"'), headers['repr-digest'], trailers]).toEqual([
    true,
    undefined,
    { 'server-timing': 'db;dur=3' },
  ]);
});

test('shadow mode passes trailers, and counts an answer that it cannot decode as unpriced', async () => {
  const proxy = await scriptedProxy(MODES.shadow);
  proxy.answer = (res) => {
    res.writeHead(200, { 'content-encoding': 'compress', trailer: 'A' }).addTrailers({ A: '1' });
    res.end('bytes');
  };
  expect(await exchange(proxy.endpoint)).toMatchObject({ text: 'bytes', trailers: { a: '1' } });
  await expect.poll(proxy.metrics).toContain('cafesocial_unpriced_total{code="UNREADABLE_ANSWER"} 1');
  expect(await proxy.usageOf('anonymous', 'points')).toEqual({ points: 1 });
});

test('shadow mode reads an answer in zstd where Node can', async () => {
  const proxy = await scriptedProxy(MODES.shadow);
  // One raw block, which needs no compressor.
  const json = Buffer.from('{"data":{"books":[{},{}]}}');
  const frame = Buffer.from([
    0x28,
    0xb5,
    0x2f,
    0xfd,
    0x20,
    json.length,
    (json.length << 3) | 1,
    0,
    0,
    ...json,
  ]);
  proxy.answer = (res) => res.setHeader('content-encoding', 'zstd').end(frame);
  await exchange(proxy.endpoint);
  const canRead = 'createZstdDecompress' in (await import('node:zlib'));
  await expect.poll(() => proxy.usageOf('anonymous', 'points')).toEqual({ points: canRead ? 2 : 1 });
});

test('shadow mode relays an API whose introspection is invalid, and says why it has no prices', async () => {
  const types = [{ kind: 'OBJECT', name: 'Not-A-Name', fields: [], interfaces: [] }];
  const introspection = JSON.stringify({ data: { __schema: { queryType: { name: 'Not-A-Name' }, types } } });
  const { url } = await listening((req, res) =>
    res.end(req.headers['x-real-client'] ? EMPTY : introspection),
  );
  await expect(proxyTo(url)).rejects.toThrow('Not-A-Name');
  const proxy = await proxyTo(url, { policy: MODES.shadow });
  expect((await proxy.anonymous.query(BOOKS, {}, { 'x-real-client': '1' })).text).toBe(EMPTY);
  expect(proxy.logs).toContainEqual(
    expect.objectContaining({ reason: expect.stringContaining('Not-A-Name') }),
  );
  await expect.poll(proxy.metrics).toContain('cafesocial_unpriced_total{code="SERVICE_UNAVAILABLE"} 1');
});

test('the upstream judges an Int over 32 bits that no price depends on', async () => {
  const schema = fileWith('type Query { book(id: Int): Int }', 'shop.graphql');
  const { url } = await listening((_, res) => res.end('{"data":{"book":1}}'));
  const { anonymous } = await proxyTo(url, { schema });
  expect(
    await anonymous.data('query ($id: Int) { book(id: $id) b: book(id: 9999999999) }', { id: 2 ** 40 }),
  ).toEqual({ book: 1 });
});

test('a trusted document goes on as its text, or with sendDocumentIds as its id', async () => {
  const long = `${BOOKS} # ${'x'.repeat(9000)}`;
  const persisted = { manifests: [fileWith({ shelf: BOOKS, long })] };
  const byText = await scriptedProxy({ persisted });
  await byText.anonymous.post({ documentId: 'shelf' });
  await byText.anonymous.get({ documentId: 'long' });
  expect(byText.received.map(({ body }) => JSON.parse(body))).toEqual([{ query: BOOKS }, { query: long }]);
  const byId = await scriptedProxy({ persisted, proxy: { sendDocumentIds: true } });
  await byId.anonymous.post({ doc_id: 'shelf' });
  expect(byId.received[0].body).toBe('{"doc_id":"shelf"}');
});

test.for([
  ['export default { onExecute() {} };', 'onExecute'],
  ['export default { onPluginInit: ({ addPlugin }) => addPlugin({ onParams() {} }) };', 'onParams'],
])('the plugin %j stops the start, which names %s', async ([source, hook]) => {
  await expect(scriptedProxy({ plugins: [fileWith(source, 'plugin.mjs')] })).rejects.toThrow(
    `the hook "${hook}"`,
  );
});
