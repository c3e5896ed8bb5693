import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type ExecutionArgs, GraphQLSchema, parse } from 'graphql';
import type { SubscribePayload } from 'graphql-ws';
import { useServer } from 'graphql-ws/use/ws';
import { WebSocketServer } from 'ws';
import { withoutInternals } from '../../http/masking.ts';
import { ConcurrencyCounter } from '../../utils/concurrency-counter.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import type { Api } from '../graphql/api.ts';
import type { Result } from '../graphql/endpoint.ts';
import type { Services } from '../services.ts';
import { guardProtocol } from './protocol-guard.ts';
import { routeOf, SocketClient } from './socket-client.ts';

/** These describe one HTTP request, and not each operation on the socket that it opened. */
const PER_REQUEST_HEADERS = /^(accept|content-.*|graphql-cost|idempotency-key)$/;
const GOING_AWAY = 1001;
/** These are sent as an `error` message. Any other refusal is a result, because only that can say what it cost. */
const INVALID_DOCUMENT = new Set<unknown>(['GRAPHQL_PARSE_FAILED', 'GRAPHQL_VALIDATION_FAILED']);
/** graphql-ws needs a document to dispatch on. Yoga parses the real one. */
const PLACEHOLDER = { schema: new GraphQLSchema({}), document: parse('{ __typename }') };

export interface Sockets {
  upgrade(req: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** Resolves when the operations under way have been answered. */
  stop(): Promise<void>;
}

/** Serves the graphql-ws protocol. Each operation goes through Yoga, as one sent by HTTP does. */
export function graphqlSockets(api: Api, services: Services): Sockets {
  const server = new WebSocketServer({ noServer: true });
  const openSockets = new ConcurrencyCounter();
  const underWay = new Set<Promise<unknown>>();
  const results = new WeakMap<ExecutionArgs, Result>();
  const clients = new WeakMap<IncomingMessage, SocketClient>();
  function clientOf(req: IncomingMessage): SocketClient {
    const client = clients.get(req) ?? new SocketClient(req, api, services, openSockets);
    clients.set(req, client);
    return client;
  }

  async function run(req: IncomingMessage, payload: SubscribePayload): Promise<Result> {
    const context = await clientOf(req).begin();
    const headers = Object.entries(req.headers).filter(([name]) => !PER_REQUEST_HEADERS.test(name));
    const { log } = context.gateway;
    const result = await log.inSpan(() =>
      api.endpoint.serveMessage(
        payload,
        Object.fromEntries(headers.map(([name, value]) => [name, String(value)])),
        context,
      ),
    );
    log.write();
    return result;
  }

  useServer(
    {
      onConnect: ({ connectionParams, extra: { request } }) => clientOf(request).identify(connectionParams),
      async onSubscribe({ extra: { request } }, _, payload) {
        const running = run(request, payload);
        underWay.add(running);
        const result = await running.finally(() => underWay.delete(running));
        if (!isAsyncIterable(result) && INVALID_DOCUMENT.has(result.errors?.[0]?.extensions.code))
          return result.errors;
        const args = { ...PLACEHOLDER };
        results.set(args, result);
        return args;
      },
      execute: (args) => results.get(args) ?? {},
      onNext: (_, __, ___, ____, result) => withoutInternals(result),
      onError: (_, __, ___, errors) => withoutInternals({ errors }).errors,
    },
    server,
  );

  server.on('headers', (lines, req) => {
    for (const [name, value] of api.deprecations.noticeFor(routeOf(req))) lines.push(`${name}: ${value}`);
  });

  return {
    async upgrade(req, socket, head) {
      socket.on('error', () => {});
      await clientOf(req).waitTurn();
      if (!routeOf(req)) {
        socket.end('HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n', () => socket.destroy());
        return;
      }
      clientOf(req).dropForeignCookies();
      server.options.maxPayload = services.policy.limits.maxBodyBytes;
      server.handleUpgrade(req, socket, head, (client) => {
        server.emit('connection', client, req);
        guardProtocol(client);
        clientOf(req).limit(client, socket);
      });
    },
    async stop() {
      server.close();
      await Promise.allSettled(underWay);
      await new Promise(setImmediate);
      for (const client of server.clients) client.close(GOING_AWAY, 'The server is stopping.');
      setTimeout(() => {
        for (const client of server.clients) client.terminate();
      }, 1000).unref();
    },
  };
}
