import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocket, WebSocketServer } from 'ws';
import type { SocketClient, SocketClients, Sockets } from '../../gateway/subscriptions/socket-client.ts';
import { MAX_HEADER_BYTES } from '../../http/listener.ts';
import type { HeaderLines } from '../answer.ts';
import { endToEnd, type HeaderPolicy } from '../headers.ts';
import { queryStringOf } from '../priced-members.ts';
import type { Upstream } from '../upstream.ts';
import { join, type PairParts } from './socket-pair.ts';

interface Parts extends PairParts {
  readonly upstream: Upstream;
  readonly headers: HeaderPolicy;
  isShadow(): boolean;
  maxBodyBytes(): number;
}

const isForTheClient = (name: string) => !/^(sec-websocket-.*|content-length)$/.test(name);

/** Relays WebSockets to the API's paths, and in shadow mode to any. The gateway's open streams close them. */
export function relaySockets(
  parts: Parts,
  socketClientOf: SocketClients,
  apiPaths: readonly string[],
): Sockets {
  return {
    upgrade(req, connection, head) {
      const isApi = apiPaths.includes((req.url ?? '').replace(/(?<=.)\/?(\?.*)?$/, ''));
      const isShadow = parts.isShadow();
      connection.on('error', () => {});
      if (parts.upstream.hasSent(req)) return refuseUpgrade(connection, '508 Loop Detected');
      if (!isApi && !(isShadow && req.url?.startsWith('/')))
        return refuseUpgrade(connection, '404 Not Found');
      // It rejects if the path or the list of protocols is malformed.
      relaySocket(parts, { req, connection, head, socket: socketClientOf(req), isApi, isShadow }).catch(() =>
        refuseUpgrade(connection, '400 Bad Request'),
      );
    },
    async stop() {},
  };
}

interface Upgrade {
  readonly req: IncomingMessage;
  readonly connection: Duplex;
  readonly head: Buffer;
  readonly socket: SocketClient;
  readonly isApi: boolean;
  readonly isShadow: boolean;
}

/** Opens a socket to the upstream, and accepts the client's only if the upstream has accepted that one. */
async function relaySocket(
  parts: Parts,
  { req, connection, head, socket, isApi, isShadow }: Upgrade,
): Promise<void> {
  const { upstream: origin, headers: policy, settings, maxBodyBytes } = parts;
  const { maxResponseBytes, timeoutSeconds } = settings();
  if (!isShadow) await socket.waitTurn();
  const queryString = /\?(.*)/.exec(req.url ?? '')?.[1] ?? '';
  const path = isApi ? origin.pathWith(isShadow ? queryString : queryStringOf(queryString)) : req.url;
  const offered = req.headers['sec-websocket-protocol']?.split(',').map((name) => name.trim()) ?? [];
  const handshake = isShadow ? undefined : await socket.begin();
  const sent = handshake ? policy.forUpstream(req, handshake) : policy.unchanged(req);
  const options = {
    servername: origin.servername,
    headers: asObject(endToEnd(sent, undefined, isForTheClient)),
    maxHeaderSize: MAX_HEADER_BYTES,
    autoPong: false,
    perMessageDeflate: false,
    ...(!isShadow && { maxPayload: maxResponseBytes, handshakeTimeout: timeoutSeconds * 1000 }),
  };
  const upstream = new WebSocket(`${origin.url.origin}${path}`, offered, {
    ...options,
    finishRequest: (request) =>
      request.once('socket', (own) => own.once('connect', () => origin.track(own))).end(),
  });
  handshake?.log.write();
  const abandon = () => upstream.terminate();
  const fail = () => refuseUpgrade(connection, '502 Bad Gateway');
  let lines: HeaderLines = [];
  connection.once('close', abandon);
  upstream
    .on('error', () => {})
    .once('error', fail)
    .once('upgrade', (response) => {
      lines = endToEnd(response.rawHeaders, response.headers.connection, isForTheClient);
    })
    .once('unexpected-response', (_, response) => {
      upstream.off('error', fail);
      connection.write(
        headOf(
          `${response.statusCode} ${response.statusMessage}`,
          endToEnd(response.rawHeaders, response.headers.connection, () => true),
        ),
        'latin1',
      );
      response
        .on('error', () => connection.destroy())
        .pipe(connection)
        .once('finish', () => connection.destroy());
    })
    .once('open', () => {
      upstream.off('error', fail);
      const server = new WebSocketServer({
        noServer: true,
        clientTracking: false,
        autoPong: false,
        handleProtocols: () => upstream.protocol || false,
        ...(!isShadow && { maxPayload: maxBodyBytes() }),
      });
      server.on('headers', (own) => own.push(...asTexts(lines)));
      server.handleUpgrade(req, connection, head, (client) => {
        connection.off('close', abandon);
        join(parts, { req, client, upstream, socket, isShadow, isApi });
        if (!isShadow) socket.limit(client, connection);
      });
    });
}

function refuseUpgrade(connection: Duplex, status: string): void {
  connection.end(headOf(status, []), () => connection.destroy());
}

function headOf(status: string, lines: HeaderLines): string {
  return [`HTTP/1.1 ${status}`, ...asTexts(lines), 'Connection: close', '', ''].join('\r\n');
}

function asTexts(lines: HeaderLines): string[] {
  return lines.flatMap((name, at) => (at % 2 === 0 ? `${name}: ${lines[at + 1]}` : []));
}

/** ws takes one value for each name. */
function asObject(lines: HeaderLines): Record<string, string> {
  const pairs = lines.flatMap((name, at): [string, string][] =>
    at % 2 === 0 ? [[name, lines[at + 1] ?? '']] : [],
  );
  return Object.fromEntries(new Headers(pairs));
}
