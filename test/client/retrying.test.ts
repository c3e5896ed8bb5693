import { ApolloClient, gql, HttpLink, InMemoryCache } from '@apollo/client';
import { Client, fetchExchange } from '@urql/core';
import { GraphQLClient } from 'graphql-request';
import { describe, expect, test } from 'vitest';
import { createPacedFetch } from '../../src/client/index.ts';
import { findOperation } from '../../src/client/request.ts';
import { appForSuite, ROOMY_POLICY } from '../support/app.ts';
import { bearer, clientOf, times } from '../support/client.ts';
import { answerWith, cutAfterRunning, cutMidBody, relayTo } from '../support/relay.ts';

const fieldLimits = { ...ROOMY_POLICY.fieldLimits, 'Mutation.likePost': { calls: 1, seconds: 1 } };
const app = appForSuite({ policy: { ...ROOMY_POLICY, fieldLimits } });

const MY_POSTS = 'query MyPosts { viewer { posts(first: 5) { nodes { body } } } }';
const PUBLISH = 'mutation Publish { createPost(input: { body: "Once." }) { id body } }';

async function memberBehindRelay(options) {
  const member = await app.member();
  const relay = await relayTo(app.endpoint);
  const headers = bearer(member.token);
  const paced = createPacedFetch(options);
  const posts = async () => (await member.data(MY_POSTS)).viewer.posts.nodes;
  return { relay, headers, paced, posts, client: clientOf(relay.url, headers, paced) };
}

const LIBRARIES = {
  'Apollo Client'(uri, headers, fetch) {
    const client = new ApolloClient({
      link: new HttpLink({ uri, headers, fetch }),
      cache: new InMemoryCache(),
    });
    return {
      query: async (text) => (await client.query({ query: gql(text), fetchPolicy: 'no-cache' })).data,
      mutate: async (text) => (await client.mutate({ mutation: gql(text) })).data,
    };
  },
  urql(url, headers, fetch) {
    const client = new Client({ url, fetch, fetchOptions: { headers }, exchanges: [fetchExchange] });
    return {
      query: async (text) => (await client.query(text, {})).data,
      mutate: async (text) => (await client.mutation(text, {})).data,
    };
  },
  'graphql-request'(url, headers, fetch) {
    const client = new GraphQLClient(url, { headers, fetch });
    return { query: (text) => client.request(text), mutate: (text) => client.request(text) };
  },
};

describe.for(Object.keys(LIBRARIES))('as the fetch of %s', (library) => {
  test('a connection that is cut after createPost has run leaves one post', async () => {
    const { relay, headers, paced, posts } = await memberBehindRelay();
    const { query, mutate } = LIBRARIES[library](relay.url, headers, paced);
    relay.faults.push(answerWith(503));
    expect((await query(MY_POSTS)).viewer.posts.nodes).toEqual([]);

    relay.faults.push(cutAfterRunning);
    expect((await mutate(PUBLISH)).createPost.body).toBe('Once.');
    expect(await posts()).toEqual([{ body: 'Once.' }]);
    const keys = relay.received.map(({ key }) => key);
    expect(keys).toEqual([undefined, undefined, expect.stringMatching(/^\w{32}$/), keys[2]]);
  });

  test('requests that overrun the bucket wait for it', async () => {
    const { headers } = await app.partner({ capacity: 30, maxQueryCost: 30, refillPerSecond: 300 });
    const waits = [];
    const paced = createPacedFetch({ onWait: ({ reason }) => waits.push(reason) });
    const { query } = LIBRARIES[library](app.endpoint, headers, paced);
    const fields = times(30, (n) => `a${n}: viewer { id }`).join(' ');
    const results = await Promise.all(times(4, (n) => query(`query Q${n} { ${fields} }`)));
    expect(results).toMatchObject(times(4, () => ({ a29: null })));
    expect(waits).toContain('queue');
  });
});

test('a mutation that may have run is not retried until the server says that it honours keys', async () => {
  const { client, relay, posts } = await memberBehindRelay();
  relay.faults.push(cutAfterRunning);
  await expect(client.query(PUBLISH)).rejects.toThrow('fetch failed');
  relay.faults.push(answerWith(502));
  expect(await client.post({ documentId: 'a1' })).toMatchObject({ status: 502, text: 'From the balancer.' });
  expect([relay.received.length, (await posts()).length]).toEqual([2, 1]);
});

test("an option says so too, and a Request keeps its body and the caller's own key", async () => {
  const { paced, headers, relay, posts } = await memberBehindRelay({ idempotency: true });
  relay.faults.push(cutMidBody);
  const body = JSON.stringify({ query: PUBLISH });
  const response = await paced(
    new Request(relay.url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', 'idempotency-key': 'mine' },
      body,
    }),
  );
  expect(response.headers.get('idempotent-replayed')).toBe('true');
  expect(relay.received).toMatchObject(times(2, () => ({ key: 'mine', body })));
  expect(await posts()).toHaveLength(1);
});

test('a key that is in use is tried again', async () => {
  const { client, relay } = await memberBehindRelay();
  const inUse = { errors: [{ message: 'In use.', extensions: { code: 'IDEMPOTENCY_KEY_IN_USE' } }] };
  relay.faults.push((res) =>
    res.writeHead(409, { 'content-type': 'application/json' }).end(JSON.stringify(inUse)),
  );
  expect((await client.query(PUBLISH)).data.createPost.body).toBe('Once.');
});

test('a limit on one field delays that call for as long as it is told, and nothing else', async () => {
  const { client, relay } = await memberBehindRelay({ idempotency: false, maxInFlight: 1 });
  const like = `mutation { likePost(postId: "${(await client.data(PUBLISH)).createPost.id}") { id } }`;
  await client.data(like);
  await Promise.all([client.data(like), client.data(MY_POSTS)]);
  const sent = relay.received.map(({ body }) => /createPost|likePost|MyPosts/.exec(body)[0]);
  expect(sent).toEqual(['createPost', 'likePost', 'likePost', 'MyPosts', 'likePost']);
});

test('only 429, 500, 502, 503 and 504 are retried, and the last failure is returned', async () => {
  const statuses = [400, 401, 403, 408, 409, 422, 429, 500, 501, 502, 503, 504];
  const attempts = await Promise.all(
    statuses.map(async (status) => {
      const relay = await relayTo(app.endpoint);
      relay.faults.push(answerWith(status), answerWith(504));
      const response = await createPacedFetch({ maxRetries: status === 429 ? 0 : 1 })(relay.url);
      expect(await response.text()).toBe('From the balancer.');
      return relay.received.length;
    }),
  );
  expect(statuses.filter((_, index) => attempts[index] === 2)).toEqual([429, 500, 502, 503, 504]);
});

test('a retry is never sooner than Retry-After, and is not waited for past maxWait', async () => {
  const { client, paced, relay } = await memberBehindRelay({ maxWait: 30_000 });
  relay.faults.push(answerWith(503, { 'retry-after': '1' }));
  await client.data(MY_POSTS);
  expect(relay.received[1].at - relay.received[0].at).toBeGreaterThanOrEqual(1000);

  const inAnHour = { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() };
  relay.faults.push(answerWith(503, inAnHour), answerWith(429, inAnHour));
  expect((await paced(relay.url)).status).toBe(503);
  await expect(paced(relay.url)).rejects.toMatchObject({ code: 'MAX_WAIT_EXCEEDED' });
});

test('an abort ends the wait between two attempts', async () => {
  const abort = new AbortController();
  const { paced, relay } = await memberBehindRelay({ onWait: () => abort.abort() });
  relay.faults.push(answerWith(503, { 'retry-after': '100' }));
  await expect(paced(relay.url, { signal: abort.signal })).rejects.toMatchObject({ name: 'AbortError' });
});

test.for([
  ['{ mutation }', undefined, 'query'],
  ['# query\n mutation{a}', undefined, 'mutation'],
  ['fragment query on Mutation { a } mutation { ...query }', undefined, 'mutation'],
  ['query A($a: I = { b: "}" }) { a } mutation B @d(a: """ ) \\""" """) { b }', 'B', 'mutation'],
  ['mutation A { a } query B { b }', 'B', 'query'],
])('%j, asked for %s, is a %s', ([document, name, kind]) => {
  expect(findOperation(document, name).kind).toBe(kind);
});
