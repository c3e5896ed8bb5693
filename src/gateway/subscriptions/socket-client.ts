import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { addressId } from '../../control-plane/clients/ids.ts';
import { payerIdOf, streamOwnerOf } from '../../cost-limit/index.ts';
import { RequestLog } from '../../http/request-log.ts';
import { RequestSpan } from '../../http/tracing/request-span.ts';
import { incomingTraceHeaders } from '../../http/tracing/trace-headers.ts';
import type { ConcurrencyCounter } from '../../utils/concurrency-counter.ts';
import { asRecord } from '../../utils/is-record.ts';
import type { Api } from '../graphql/api.ts';
import type { Services } from '../services.ts';
import { SocketAllowance } from './socket-allowance.ts';

const ROUTE = /^(\/v1)?\/graphql(?=\/?(\?|$))/;
const CREDENTIALS = /^(authorization|x-api-key)$/i;
const MS_PER_HANDSHAKE = 1;
const TRY_AGAIN_LATER = 1013;

export function routeOf({ url = '' }: IncomingMessage): string | undefined {
  return ROUTE.exec(url)?.[0];
}

/** Whoever is at the other end of one WebSocket: an address at first, and a client once its first message has come. */
export class SocketClient {
  readonly #req: IncomingMessage;
  readonly #api: Api;
  readonly #services: Services;
  readonly #openSockets: ConcurrencyCounter;
  #payerId: string;
  #limited: { readonly socket: WebSocket; readonly allowance: SocketAllowance } | undefined;
  #isIdentified = false;

  constructor(req: IncomingMessage, api: Api, services: Services, openSockets: ConcurrencyCounter) {
    this.#req = req;
    this.#api = api;
    this.#services = services;
    this.#openSockets = openSockets;
    this.#payerId = addressId(services.addressOf(req));
  }

  /** A handshake is never refused, since the first message may have a credential. */
  async waitTurn(): Promise<void> {
    const { allowance } = this.#api.meter;
    allowance.spend(this.#payerId, MS_PER_HANDSHAKE);
    await allowance.wait(this.#payerId);
  }

  /** CORS does not apply to WebSockets, so a page on any site could otherwise act with its visitor's cookies. */
  dropForeignCookies(): void {
    const { origin, host } = this.#req.headers;
    const isOwn =
      !origin || URL.parse(origin)?.host === host || this.#services.policy.corsOrigins.includes(origin);
    if (!isOwn) delete this.#req.headers.cookie;
  }

  /** From now on, the socket is closed if it sends too much for free, or if its client has too many. */
  limit(socket: WebSocket, connection: Duplex): void {
    this.#limited = {
      socket,
      allowance: new SocketAllowance(this.#api.meter.allowance, socket, connection, this.#payerId),
    };
  }

  /** Takes the payload of `connection_init`. Only the first counts. */
  async identify(params: Readonly<Record<string, unknown>> | undefined): Promise<void> {
    if (this.#isIdentified) return;
    this.#isIdentified = true;
    Object.assign(this.#req.headers, credentialsIn(params));
    const client = await this.#api.identify(this.#req);
    this.#payerId = payerIdOf(client);
    if (!this.#limited) return;

    const { socket, allowance } = this.#limited;
    const { maxStreams } = this.#services.policy.limits;
    allowance.belongsTo(this.#payerId);
    if (await this.#api.meter.allowance.wait(this.#payerId))
      socket.close(TRY_AGAIN_LATER, 'This client has sent too much that it did not pay for.');
    else if (this.#openSockets.countOf(streamOwnerOf(client)) >= maxStreams)
      socket.close(TRY_AGAIN_LATER, `A client may have at most ${maxStreams} sockets open at once.`);
    else if (socket.readyState === socket.OPEN)
      socket.once('close', this.#openSockets.acquire([streamOwnerOf(client)]));
  }

  /** Counts the time of some work for the socket. */
  measure<Result>(work: () => Result): Result {
    return this.#api.meter.allowance.measure(this.#payerId, work);
  }

  /** The context of one operation. The credential is checked again for each. */
  begin() {
    const [requestId, route] = [randomUUID(), routeOf(this.#req)];
    const { log, tracing } = this.#services;
    const logged = { requestId, method: 'WS', route };
    const span = tracing && new RequestSpan(tracing, this.#req, logged);
    return this.#api.contextFor({
      req: this.#req,
      route,
      requestId,
      log: new RequestLog(log, logged, 'info', span),
      traceHeaders: span?.headers ?? incomingTraceHeaders(this.#req),
      waitTurn: (payerId: string) => this.#api.meter.allowance.wait(payerId),
      setHeader() {},
      hangUp: () => this.#limited?.socket.terminate(),
    });
  }
}

/** A browser cannot set a socket's headers, so clients send them in the first message, bare or under `headers`. */
function credentialsIn(params: Readonly<Record<string, unknown>> | undefined): Record<string, string> {
  const given = Object.entries({ ...params, ...asRecord(params?.headers) });
  return Object.fromEntries(
    given.flatMap(([name, value]) =>
      CREDENTIALS.test(name) && typeof value === 'string' ? [[name.toLowerCase(), value]] : [],
    ),
  );
}
