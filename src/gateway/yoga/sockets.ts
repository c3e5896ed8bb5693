import type { IncomingMessage } from 'node:http';
import { type ExecutionArgs, GraphQLSchema, parse } from 'graphql';
import type { SubscribePayload } from 'graphql-ws';
import { useServer } from 'graphql-ws/use/ws';
import { WebSocketServer } from 'ws';
import { withoutInternals } from '../../http/masking.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import type { Api } from '../api.ts';
import type { Operation } from '../operation.ts';
import { isInvalidDocument, type Pipeline } from '../pipeline.ts';
import {
  routeOf,
  type SocketClient,
  type SocketClients,
  type Sockets,
} from '../subscriptions/socket-client.ts';
import { guardProtocol } from './protocol-guard.ts';
import type { Result } from './use-pipeline.ts';

const GOING_AWAY = 1001;
/** graphql-ws needs a document to dispatch on. Yoga parses the real one. */
const PLACEHOLDER = { schema: new GraphQLSchema({}), document: parse('{ __typename }') };

/** Serves the graphql-ws protocol. Each operation goes through Yoga, as one sent by HTTP does. */
export function graphqlSockets(
  pipeline: Pipeline,
  { policy, deprecations }: Pick<Api, 'policy' | 'deprecations'>,
  socketClientOf: SocketClients,
  execute: (operation: Operation) => Promise<Result>,
): Sockets {
  const server = new WebSocketServer({ noServer: true });
  const underWay = new Set<Promise<unknown>>();
  const results = new WeakMap<ExecutionArgs, Result>();
  const clients = new WeakMap<IncomingMessage, SocketClient>();
  function clientOf(req: IncomingMessage): SocketClient {
    const client = clients.get(req) ?? socketClientOf(req);
    clients.set(req, client);
    return client;
  }

  async function run(req: IncomingMessage, payload: SubscribePayload): Promise<Result> {
    const operation = pipeline.readParams(await clientOf(req).begin(), payload);
    const result = await operation.log.inSpan(execute, operation);
    operation.log.write();
    return result;
  }

  useServer(
    {
      onConnect: async ({ connectionParams, extra }) =>
        void (await clientOf(extra.request).identify(connectionParams)),
      async onSubscribe({ extra: { request } }, _, payload) {
        const running = run(request, payload);
        underWay.add(running);
        const result = await running.finally(() => underWay.delete(running));
        // The protocol wants an `error` message for these. Any other refusal is a result, which can say what it cost.
        if (!isAsyncIterable(result) && isInvalidDocument(result.errors?.[0]?.extensions.code))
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
    for (const [name, value] of deprecations.noticeFor(routeOf(req))) lines.push(`${name}: ${value}`);
  });

  return {
    async upgrade(req, socket, head) {
      socket.on('error', () => {});
      await clientOf(req).waitTurn();
      if (!routeOf(req)) {
        socket.end('HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n', () => socket.destroy());
        return;
      }
      server.options.maxPayload = policy().limits.maxBodyBytes;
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
