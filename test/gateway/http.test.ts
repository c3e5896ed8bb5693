import { Readable } from 'node:stream';
import { sql } from 'drizzle-orm';
import { auditServer } from 'graphql-http';
import { describe, expect, test } from 'vitest';
import { appForSuite, appForTest, ROOMY_POLICY, stillPlan } from '../support/app.ts';
import { clientOf } from '../support/client.ts';

const APP_ORIGIN = 'https://app.example.com';
const JSON_TYPE = { 'content-type': 'application/json' };
const app = appForSuite({ policy: { ...ROOMY_POLICY, corsOrigins: [APP_ORIGIN] } });

test('the graphql-http audit passes whole', async () => {
  const results = await auditServer({ url: app.endpoint });
  expect(results.length).toBeGreaterThan(50);
  expect(
    results.filter(({ status }) => status !== 'ok').map(({ name, reason }) => `${name}: ${reason}`),
  ).toEqual([]);
});

test('/v1/graphql is /graphql, and any other path says where the API is', async () => {
  expect((await clientOf(`${app.url}/v1/graphql`).get({ query: '{ __typename }' })).data).toEqual({
    __typename: 'Query',
  });
  expect(await clientOf(`${app.url}/constructor`).get({})).toMatchObject({ status: 404, code: 'NOT_FOUND' });
});

describe('a malformed request is told why, for 1 point', () => {
  const post = (body, headers = JSON_TYPE) => ({ method: 'POST', headers, body, duplex: 'half' });
  const huge = JSON.stringify({ query: '{ __typename }', variables: { padding: 'x'.repeat(1_048_576) } });

  test.for([
    ['malformed JSON', () => post('{"query":'), 400, 'The body is not valid JSON'],
    ['an empty body', () => post(''), 400, 'The body is not valid JSON'],
    ['null', () => post('null'), 400, 'The request must be an object'],
    ['bytes that are not UTF-8', () => post(Buffer.from('{"query":"# caf\xe9"}', 'latin1')), 400, 'utf-8'],
    ['a batch', () => post('[{"query":"{ __typename }"}]'), 400, 'Batching is not supported'],
    ['no query', () => post('{}'), 400, 'needs a "query"'],
    ['a query that is no string', () => post('{"query":1}'), 400, '"query" must be a string'],
    [
      'variables that are a list',
      () => post('{"query":"{a}","variables":[1]}'),
      400,
      '"variables" must be an object',
    ],
    [
      'a form',
      () => post('query={a}', { 'content-type': 'application/x-www-form-urlencoded' }),
      415,
      'application/json',
    ],
    ['PUT', () => ({ method: 'PUT' }), 405, 'only supports GET and POST'],
    ['a body past the limit', () => post(huge), 413, 'limit of 1048576 bytes'],
    ['a chunked body past the limit', () => post(Readable.from([huge])), 413, 'limit of 1048576 bytes'],
  ])('%s', async ([, init, status, message]) => {
    expect(await app.anonymous.request(init())).toMatchObject({
      status,
      code: status === 413 ? 'REQUEST_TOO_LARGE' : 'BAD_REQUEST',
      error: { message: expect.stringContaining(message) },
      cost: { requestedQueryCost: null, actualQueryCost: null, charged: 1 },
    });
  });

  test('variables of a GET that are not JSON', async () => {
    const { status, error } = await app.anonymous.get({ query: '{ __typename }', variables: '{' });
    expect([status, error.message]).toEqual([
      400,
      expect.stringContaining('"variables" or "extensions" is not valid JSON'),
    ]);
  });

  test('a mutation by GET', async () => {
    const { status, headers } = await app.anonymous.get({ query: 'mutation { logOut }' });
    expect([status, headers.get('allow')]).toEqual([405, 'POST']);
  });

  test('a variable nested 100,000 deep', async () => {
    const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
    const body = `{"query":"query ($ids: [ID!]!) { nodes(ids: $ids) { id } }","variables":{"ids":${deep}}}`;
    expect(await app.anonymous.post(body)).toMatchObject({
      code: 'GRAPHQL_VALIDATION_FAILED',
      cost: { charged: 1 },
    });
  });
});

describe('CORS', () => {
  const preflight = (url, origin) =>
    fetch(url, {
      method: 'OPTIONS',
      headers: {
        origin,
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'authorization',
      },
    });

  test('a preflight is free, and a refusal shows its headers', async () => {
    const policy = { corsOrigins: [APP_ORIGIN], plans: { anonymous: stillPlan(1) } };
    const { endpoint, anonymous } = await appForTest({ policy });
    const allowed = await preflight(endpoint, APP_ORIGIN);
    expect([allowed.status, allowed.headers.get('access-control-allow-headers')]).toEqual([
      204,
      'authorization',
    ]);

    const browser = anonymous.with({ origin: APP_ORIGIN });
    expect((await browser.query('{ __typename }')).status).toBe(200);
    const { status, headers } = await browser.query('{ __typename }');
    expect([status, headers.get('access-control-allow-origin')]).toEqual([429, APP_ORIGIN]);
    expect(headers.get('access-control-expose-headers').split(',')).toEqual(
      expect.arrayContaining([
        'RateLimit',
        'RateLimit-Policy',
        'Retry-After',
        'X-RateLimit-Reset',
        'X-Request-Id',
      ]),
    );
  });

  test('another origin is not allowed', async () => {
    const { headers } = await preflight(app.endpoint, 'https://evil.example.com');
    expect(headers.get('access-control-allow-origin')).toBeNull();
  });
});

describe('the log', () => {
  const linesOf = ({ logs }, { headers }) =>
    logs.filter(({ requestId }) => requestId === headers.get('x-request-id'));

  test('has one line for a request, under its id, and not its query string', async () => {
    const response = await app.anonymous.get({ query: 'query Mine { userByAlias(alias: "secret") { id } }' });
    expect(linesOf(app, response)).toMatchObject([
      { route: '/graphql', status: 200, client: 'ip:127.0.0.1', operationName: 'Mine', charged: 1 },
    ]);
    expect(JSON.stringify(app.logs)).not.toContain('secret');
  });

  test("keeps a load balancer's id only if it is well formed", async () => {
    const idFor = async (id) =>
      (await app.anonymous.query('{ __typename }', {}, { 'x-request-id': id })).headers.get('x-request-id');
    expect([await idFor('lb-1'), await idFor('<b> "x"')]).toEqual([
      'lb-1',
      expect.stringMatching(/^[\da-f-]{36}$/),
    ]);
  });

  test('has the cause of an unexpected error, which the client does not see', async () => {
    const broken = await appForTest();
    await broken.db.execute(sql`alter table users rename to gone`);
    const response = await broken.anonymous.query('{ userByAlias(alias: "secret") { id } }');
    expect(response.error).toMatchObject({
      message: 'Unexpected error.',
      extensions: { code: 'INTERNAL_SERVER_ERROR' },
    });
    expect(linesOf(broken, response)[0]).toMatchObject({
      level: 'error',
      err: { message: 'relation "users" does not exist' },
    });
    expect(JSON.stringify(broken.logs)).not.toContain('secret');
  });
});
