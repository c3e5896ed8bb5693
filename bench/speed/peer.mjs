// Serves the benchmark's API with the peer named in the first argument, set up as its own docs suggest.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { execute, parse } from 'graphql';
import { getComplexity } from 'graphql-query-complexity';
import { createYoga } from 'graphql-yoga';
import { Redis } from 'ioredis';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import { schema } from './api.mjs';

const ON_LOOPBACK = { port: 0, host: '127.0.0.1' };
const MAX_BODY_BYTES = 1024 * 1024;

/** A price, and one call to Redis. It looks up no credential, refunds nothing, and sends no headers. */
function createLimiter() {
  const limiter = new RateLimiterRedis({
    storeClient: new Redis(process.env.REDIS_URL),
    points: 1e9,
    duration: 60,
  });
  const estimators = [({ args, childComplexity }) => 1 + (args.first ?? 1) * childComplexity];
  return (client, query, variables) =>
    limiter.consume(client, getComplexity({ schema, query, variables, estimators }));
}

async function listen(handler) {
  const server = createServer(handler).listen(ON_LOOPBACK);
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

async function mercurius(limit) {
  const app = (await import('fastify')).default();
  await app.register((await import('mercurius')).default, { schema, jit: 1 });
  if (limit) {
    app.graphql.addHook('preExecution', async (_, document, { reply }, variables) => {
      await limit(reply.request.headers.authorization, document, variables);
    });
  }
  return app.listen(ON_LOOPBACK);
}

const PEERS = {
  yoga: () => listen(createYoga({ schema })),

  'yoga-size-check-in-front'() {
    const yoga = createYoga({ schema, maxRequestBodySize: false });
    return listen((req, res) =>
      Number(req.headers['content-length']) > MAX_BODY_BYTES ? res.writeHead(413).end() : yoga(req, res),
    );
  },

  'yoga-limited'() {
    const limit = createLimiter();
    const onExecute = async ({ args: { contextValue, document, variableValues } }) => {
      await limit(contextValue.request.headers.get('authorization'), document, variableValues);
    };
    return listen(createYoga({ schema, plugins: [{ onExecute }] }));
  },

  async 'apollo-limited'() {
    const { ApolloServer } = await import('@apollo/server');
    const { startStandaloneServer } = await import('@apollo/server/standalone');
    const limit = createLimiter();
    const didResolveOperation = ({ request, document }) =>
      limit(request.http.headers.get('authorization'), document, request.variables);
    const server = new ApolloServer({
      schema,
      plugins: [{ requestDidStart: async () => ({ didResolveOperation }) }],
    });
    return (await startStandaloneServer(server, { listen: ON_LOOPBACK })).url.replace(/\/$/, '');
  },

  mercurius: () => mercurius(),
  'mercurius-limited': () => mercurius(createLimiter()),

  /** Reads the request, and serialises a result that it worked out the first time. */
  bare() {
    const results = new Map();
    return listen((req, res) => {
      let body = '';
      req.setEncoding('utf8').on('data', (chunk) => {
        body += chunk;
      });
      req.on('end', async () => {
        const { query, variables } = JSON.parse(body);
        const key = variables.id ?? variables.after;
        if (!results.has(key)) {
          const result = await execute({ schema, document: parse(query), variableValues: variables });
          results.set(key, JSON.parse(JSON.stringify(result)));
        }
        res.setHeader('Content-Type', 'application/json').end(JSON.stringify(results.get(key)));
      });
    });
  },
};

console.log(`Listening at ${await PEERS[process.argv[2]]()}`);
