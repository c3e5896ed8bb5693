import { writeFileSync } from 'node:fs';
import { getIntrospectionQuery } from 'graphql';
import { getGlobalDispatcher } from 'undici';
import { describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../src/platform/secrets.ts';
import { stillPlan } from '../support/app.ts';
import { clientOf, times } from '../support/client.ts';
import { proxyTo, REAL_UPSTREAMS, SHOP, scriptedProxy } from '../support/upstreams.ts';

const BOOKS = '{ books(first: 10) { title } }';

const paramsIn = ({ url }) => Object.fromEntries(new URL(url, 'http://upstream').searchParams);

describe.for(Object.keys(REAL_UPSTREAMS))('in front of %s', (kind) => {
  test('responses equal the direct ones, but for the cost', async () => {
    const { url } = await REAL_UPSTREAMS[kind]();
    const proxy = await proxyTo(url);
    const seen = ({ status, headers, body: { extensions, ...body } }) => ({
      status,
      cookies: headers.getSetCookie(),
      body,
    });
    for (const request of [
      { query: '{ books(first: 400, old: 1) { title } }' },
      { query: 'query ($v: Json) { echo(value: $v) }', variables: { v: { deep: [1.5, null, '"\\\u2028'] } } },
      { query: 'query A { books { title } }\nquery B {\n  missing { title } }', operationName: 'B' },
      { query: '{ locked { title } }' },
      { query: 'mutation { logIn }' },
      { query: getIntrospectionQuery() },
    ]) {
      const proxied = await proxy.anonymous.post(request);
      expect(seen(proxied), request.query).toEqual(seen(await clientOf(url).post(request)));
      expect(proxied.cost.charged).toBeGreaterThan(0);
    }
  });

  test('the budget holds', async () => {
    const { url } = await REAL_UPSTREAMS[kind]();
    const proxy = await proxyTo(url);
    const partner = await proxy.partner(stillPlan(30, { maxInFlight: 100 }));
    const responses = await Promise.all(times(40, () => partner.query('{ books(first: 3) { title } }')));
    expect(responses.filter(({ status }) => status === 200)).toHaveLength(10);
    expect(await proxy.usageOf(partner.id)).toMatchObject({ points: 30, throttled: 30 });
  });
});

test('numbers pass both ways as they were written, and so do extensions', async () => {
  const proxy = await scriptedProxy();
  const value = '[9007199254740993,1.0,1e400,-0,{"__proto__":"12345678901234567890"}]';
  proxy.answer = (res) => res.end(`{"data":{"echo":${value}},"extensions":{"trace":18446744073709551615}}`);
  const query = 'query ($v: Json) { echo(value: $v) }';
  for (const { text } of [
    await proxy.anonymous.post(`{"query":"${query}","variables":{"v":${value}}}`),
    await proxy.anonymous.get({ query, variables: `{"v":${value}}` }),
  ]) {
    expect(text).toContain(`{"data":{"echo":${value}},"extensions":{"trace":18446744073709551615,"cost":{`);
  }
  expect(proxy.received[0].body).toBe(`{"query":"${query}","variables":{"v":${value}}}`);
  expect(paramsIn(proxy.received[1])).toEqual({ query, variables: `{"v":${value}}` });
});

test('only what was priced is sent on', async () => {
  const proxy = await scriptedProxy();
  const [dear, cheap] = [
    'query Dear { books(first: 9999) { title } }',
    'query Cheap($n: Int) { books(first: $n) { title } }',
  ];
  const body = `{"query":"${dear}","query":"${dear}${cheap}","operationName":"Cheap",
    "variables":{"n":9999,"n":1,"other":2},"extensions":{"queryId":1},"id":"dear"}`;
  await proxy.anonymous.request(
    { method: 'POST', headers: { 'content-type': 'application/json' }, body },
    `?query=${dear}`,
  );
  expect(proxy.received.map(({ url, body }) => [url, JSON.parse(body)])).toEqual([
    ['/graphql', { query: ' '.repeat(dear.length) + cheap, operationName: 'Cheap', variables: { n: 1 } }],
  ]);
});

test('a repeated key in a variable is sent on once, with the value that was priced', async () => {
  const { anonymous, received } = await scriptedProxy();
  const query = 'query ($v: Json) { echo(value: $v) }';
  const value = String.raw`[{"n":{"a":1,"a":2},"m":{"n":9,"\u006e":1.0},"n":"n"},{"n":3}]`;
  await anonymous.post(`{"query":"${query}","variables":{"v":9},"variables":{"v":${value}}}`);
  expect(received[0].body).toBe(
    String.raw`{"query":"${query}","variables":{"v":[{"m":{"\u006e":1.0},"n":"n"},{"n":3}]}}`,
  );
});

test.for([
  ['after a "#"', (query) => `?query=${query}&#&variables={"n":1}`],
  ['after a second "?"', (query) => `??variables={"n":1}&query=${query}&variables={"n":9999}`],
])('variables %s in a URL are sent on as they were priced', async ([, search]) => {
  const { url, received } = await scriptedProxy();
  const query = encodeURIComponent('query ($n: Int = 9999) { books(first: $n) { title } }');
  const path = `/graphql${search(query)}`;
  const { body } = await getGlobalDispatcher().request({ origin: url, path, method: 'GET' });
  expect((await body.json()).extensions.cost.requestedQueryCost).toBe(1);
  expect(JSON.parse(paramsIn(received[0]).variables)).toEqual({ n: 1 });
});

test('an answer with no extensions keeps its own text, and the cost follows it', async () => {
  const proxy = await scriptedProxy();
  proxy.answer = (res) => res.end('\uFEFF {\n"data" : { "a": "}" } } \n');
  const { text, cost } = await proxy.anonymous.query(BOOKS);
  expect(text).toBe(` {\n"data" : { "a": "}" } ,"extensions":{"cost":${JSON.stringify(cost)}}} \n`);
});

test('the cost is added to whatever extensions the upstream sent', async () => {
  const proxy = await scriptedProxy();
  for (const [answer, expected] of [
    ['\uFEFF {\r\n "data" : { }, "extensions": {} } ', ' {\r\n "data" : { }, "extensions": {"cost":COST} } '],
    ['{"data":{},"extensions":null}', '{"data":{},"extensions":{"cost":COST}}'],
    ['{"data":{},"extensions":[{"a":1}]}', '{"data":{},"extensions":{"cost":COST}}'],
    ['{"extensions":{ },"data":{}}', '{"extensions":{ "cost":COST},"data":{}}'],
    [
      '{"extensions":{"a":1.0,"c\\u006fst":2},"data":{}}',
      '{"extensions":{"a":1.0,"c\\u006fst":COST},"data":{}}',
    ],
    [
      '{"extensions":{"a":1},"data":{},"\\u0065xtensions":{"b":{"cost":"}"}}}',
      '{"extensions":{"a":1},"data":{},"\\u0065xtensions":{"b":{"cost":"}"},"cost":COST}}',
    ],
  ]) {
    proxy.answer = (res) => res.end(answer);
    const { text, cost } = await proxy.anonymous.query(BOOKS);
    expect(cost.requestedQueryCost).toBe(10);
    expect(text).toBe(expected.replace('COST', JSON.stringify(cost)));
  }
});

test('an event of several lines stays one event', async () => {
  const proxy = await scriptedProxy();
  const event = 'id: 7\ndata: {"data":{\ndata:  "echo": "a\\n b"}}\n\n';
  proxy.answer = (res) => res.writeHead(200, { 'content-type': 'text/event-stream' }).end(event);
  const response = await fetch(`${proxy.endpoint}?query={echo}`, {
    headers: { accept: 'text/event-stream' },
  });
  expect(await response.text()).toMatch(
    /^id: 7\ndata: \{"data":\{\ndata: {2}"echo": "a\\n b"\},"extensions":\{"cost":.+\}\n\n$/,
  );
});

test('what is refused or only estimated is not sent on', async () => {
  const { anonymous, received } = await scriptedProxy();
  const responses = [
    await anonymous.query('{ books(first: 501) { title } }'),
    await anonymous.query('{ books(first: -1) { title } }'),
    await anonymous.query('{ ... @unknown { books { title } } }'),
    await anonymous.query('subscription { sold { title } }', {}, { accept: 'application/json' }),
    await anonymous.post(Array(11).fill({ query: BOOKS })),
    await anonymous.query(BOOKS, {}, { 'graphql-cost': 'estimate' }),
  ];
  expect(responses.map(({ code }) => code)).toEqual([
    'MAX_COST_EXCEEDED',
    'INVALID_PAGE_SIZE',
    'GRAPHQL_VALIDATION_FAILED',
    'BAD_REQUEST',
    'BAD_REQUEST',
    undefined,
  ]);
  expect([responses[3].error.message, received]).toEqual([
    expect.stringContaining('Accept: text/event-stream'),
    [],
  ]);
});

test('a persisted query is sent on as its text', async () => {
  const { anonymous, received } = await scriptedProxy();
  const extensions = { persistedQuery: { version: 1, sha256Hash: sha256(BOOKS) } };
  await anonymous.post({ query: BOOKS, extensions });
  await anonymous.post({ extensions });
  expect(JSON.parse(received[1].body)).toEqual({ query: BOOKS });
});

test("the upstream's errors set no header, status or label, and a longer list than was priced is paid for", async () => {
  const proxy = await scriptedProxy();
  const errors = [
    { message: 'No.', extensions: { code: 'CHOSEN', http: { status: 503, headers: { 'x-chosen': '1' } } } },
  ];
  proxy.answer = (res) =>
    res.end(JSON.stringify({ data: { books: times(15, () => ({ title: '' })) }, errors }));
  const { status, headers, body, cost } = await proxy.anonymous.query(BOOKS);
  expect([status, headers.has('x-chosen'), body.errors, cost.charged]).toEqual([200, false, errors, 15]);
  expect(await proxy.metrics()).not.toContain('CHOSEN');
});

test('a changed schema is picked up, and a broken one changes nothing', async () => {
  const proxy = await scriptedProxy({ proxy: { schemaRefreshSeconds: 0.05 } });
  const codeOf = async (query) => (await proxy.anonymous.query(query)).code;
  expect(await codeOf('{ added }')).toBe('GRAPHQL_VALIDATION_FAILED');
  writeFileSync(proxy.schema, 'type Query {');
  await vi.waitFor(
    () => expect(proxy.logs.map(({ msg }) => msg)).toContain('Kept the schema as it was'),
    10_000,
  );
  expect(await codeOf(BOOKS)).toBeUndefined();
  writeFileSync(proxy.schema, `${SHOP} extend type Query { added: Int }`);
  await vi.waitFor(async () => expect(await codeOf('{ added }')).toBeUndefined(), 10_000);
});

test('a string of millions of escapes is passed on', async () => {
  const proxy = await scriptedProxy();
  const echo = '\n'.repeat(4_500_000);
  proxy.answer = (res) => res.end(JSON.stringify({ data: { echo } }));
  expect((await proxy.anonymous.query('{ echo }')).data?.echo === echo).toBe(true);
});
