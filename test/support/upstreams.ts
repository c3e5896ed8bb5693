import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { ApolloServer } from '@apollo/server';
import { startStandaloneServer } from '@apollo/server/standalone';
import { GraphQLError, GraphQLScalarType } from 'graphql';
import { createSchema, createYoga } from 'graphql-yoga';
import { onTestFinished } from 'vitest';
import { schemaAt, schemaFile } from '../../src/platform/graphql/schema-source.ts';
import { createProxy } from '../../src/proxy/create-proxy.ts';
import { appForSuite, appForTest, startApp } from './app.ts';
import { times } from './client.ts';
import { fileWith } from './command.ts';

/** With no annotations. */
export const SHOP = `
  scalar Json
  type Query { books(first: Int, old: Int @deprecated): [Book!]!, echo(value: Json): Json, locked: Book, missing: Book }
  type Mutation { logIn: Boolean }
  type Subscription { sold: Book }
  type Book { title: String }`;

const fail = (extensions) => () => Promise.reject(new GraphQLError('No.', { extensions }));
const resolvers = {
  Json: new GraphQLScalarType({ name: 'Json' }),
  Query: {
    books: (_, { first }) => times(Math.min(3, first ?? 3), (n) => ({ title: `Café ☕ ${n}` })),
    echo: (_, { value }) => value,
    locked: fail({ code: 'UNAUTHENTICATED', http: { status: 401 } }),
    missing: fail({ code: 'NOT_FOUND', hint: { page: 2 } }),
  },
  Mutation: {
    logIn: (_, __, { res }) =>
      Boolean(res.setHeader('Set-Cookie', ['a=1; HttpOnly', 'b=2; Expires=Fri, 01 Jan 2100 00:00:00 GMT'])),
  },
};

export async function listening(handler, port = 0) {
  const server = createServer({ maxHeaderSize: 100_000 }, handler);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return {
    url: `http://127.0.0.1:${server.address().port}/graphql`,
    port: server.address().port,
    server,
    stop,
  };
}

export const REAL_UPSTREAMS = {
  Yoga: () => listening(createYoga({ schema: createSchema({ typeDefs: SHOP, resolvers }), logging: false })),
  async 'Apollo Server'() {
    const server = new ApolloServer({ typeDefs: SHOP, resolvers, includeStacktraceInErrorResponses: false });
    onTestFinished(() => server.stop());
    return startStandaloneServer(server, {
      listen: { host: '127.0.0.1', port: 0 },
      context: async ({ res }) => ({ res }),
    });
  },
};

/** A proxy in this process. With no `schema` file, it introspects. */
export function startProxy(url, { schema, ...options } = {}, start = startApp) {
  const source = schema ? schemaFile(schema) : schemaAt(new URL(url), {});
  return start({ policy: {}, ...options, create: (given) => createProxy(new URL(url), source, given) });
}

/** The same, for the length of one test. */
export const proxyTo = (url, options) => startProxy(url, options, appForTest);

/** A proxy to an upstream that records what it gets, and answers as the test says. */
export async function scriptedProxy(policy = {}) {
  const it = { received: [], answer: (res) => res.end('{"data":{"books":[]}}') };
  async function handle(req, res) {
    it.received.push({ headers: req.headers, url: req.url, body: await text(req) });
    it.answer(res);
  }
  const { url, port, stop } = await listening(handle);
  const schema = fileWith(SHOP, 'shop.graphql');
  return Object.assign(it, await proxyTo(url, { policy, schema }), {
    schema,
    stopUpstream: stop,
    startUpstream: () => listening(handle, port),
  });
}

/** A proxy for the length of a suite, in front of a stand-in that returns one book. It trusts X-Forwarded-For. */
export function proxyForSuite(upstream, policy) {
  upstream.answer = () => ({ json: { data: { books: [{ title: 'Café' }] } } });
  const create = (given) =>
    createProxy(new URL(upstream.url), { name: 'shop', read: async () => SHOP }, given);
  return appForSuite({ policy: { trustedProxies: 1, ...policy }, create, hasWorker: false });
}
