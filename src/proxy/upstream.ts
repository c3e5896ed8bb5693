import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import { buildConnector, Pool } from 'undici';
import { readText } from '../http/bodies.ts';
import { MAX_HEADER_BYTES } from '../http/listener.ts';
import { codeOf } from '../platform/errors.ts';
import type { Logger } from '../platform/log.ts';
import { CircuitBreaker } from '../utils/circuit-breaker.ts';
import { parseOrNothing } from '../utils/exact-json.ts';
import { asRecord, isRecord } from '../utils/is-record.ts';
import { Answer, type HeaderLines } from './answer.ts';
import { UpstreamFailure } from './upstream-failure.ts';

const DROPPED = /^(UND_ERR_SOCKET|ECONNRESET|EPIPE)$/;
/** Unless the upstream announces its own time. gunicorn closes an idle connection after 2 s, and says nothing. */
const IDLE_MS = 1000;
/** An API that is well can still answer 503, as it does for maintenance. */
const OUTAGE_STATUSES = new Set([500, 502, 504]);
const FAILURES_IN_A_ROW = 5;
const MAX_PROBE_BYTES = 1024 * 1024;
const INTROSPECTION_PROBE = { query: '{ __schema { queryType { name } } }', seconds: 2, rememberMs: 15_000 };

export interface UpstreamRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: HeaderLines;
  readonly body?: string | Buffer | Readable | undefined;
  /** Asked if the connection drops before any answer. */
  mayRepeat(): boolean | Promise<boolean>;
  /** In shadow mode, the client's response. The request lasts as long as that does, with no time limit and no breaker. */
  readonly lastsWith?: ServerResponse;
}

/** The API behind the proxy, over kept-alive connections. */
export class Upstream {
  readonly url: URL;
  /** This process's entry in `Via`. */
  readonly via = `1.1 cafesocial-${randomBytes(6).toString('hex')}`;
  /** The certificate is checked against the URL, whatever `Host` is sent. */
  readonly servername: string;
  readonly #timeoutSeconds: number;
  readonly #pool: Pool;
  readonly #breaker: CircuitBreaker;
  readonly #connections = new Map<number | undefined, Socket>();
  #failures = 0;
  #isProbing = false;
  #introspection: { answer: Promise<boolean>; at: number } | undefined;

  constructor(url: URL, timeoutSeconds: number, log: Logger) {
    this.url = url;
    this.servername = isIP(url.hostname.replace(/^\[|\]$/g, '')) ? '' : url.hostname;
    this.#timeoutSeconds = timeoutSeconds;
    const connect = buildConnector({});
    this.#pool = new Pool(url.origin, {
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: IDLE_MS,
      maxHeaderSize: MAX_HEADER_BYTES,
      connect: (options, done) =>
        connect(options, (error, socket) => (error ? done(error, null) : done(null, this.track(socket)))),
    });
    this.#breaker = new CircuitBreaker({
      timeoutSeconds,
      onDown: (err) => log.error({ err }, 'The upstream is down'),
      onUp: () => log.info('The upstream is back'),
    });
  }

  /** The API's path, with the URL's own query string and then the given one. */
  pathWith(queryString: string): string {
    const { pathname, search } = this.url;
    return queryString ? `${pathname}${search ? `${search}&` : '?'}${queryString}` : pathname + search;
  }

  /** Resolves when the head of the answer has come. Rejects as `Answer.head` does. */
  send(request: UpstreamRequest): Promise<Answer> {
    if (this.#breaker.isDown && !request.lastsWith)
      return Promise.reject(new UpstreamFailure('unreached', 'is failing. Try again.'));
    return this.#attempt(request).head.catch(async (error: unknown) => {
      // The upstream may close an idle connection just as a request goes down it.
      const isDropped = error instanceof UpstreamFailure && DROPPED.test(codeOf(error.cause) ?? '');
      if (!isDropped || request.body instanceof Readable || !(await request.mayRepeat())) throw error;
      // The first attempt may have been worked on, even if the second reaches nobody.
      return this.#attempt(request).head.catch((second: unknown) =>
        Promise.reject(second instanceof UpstreamFailure && second.kind === 'unreached' ? error : second),
      );
    });
  }

  /** For a request whose answer does not matter. */
  tell(request: UpstreamRequest): void {
    this.send(request).then(
      (answer) => answer.abort(),
      () => {},
    );
  }

  /** Whether this process sent the request, so that `--upstream` leads back to it. Shadow mode adds no `Via`. */
  hasSent({ headers, socket }: IncomingMessage): boolean {
    const own = this.#connections.get(socket.remotePort);
    const isOwn =
      own && own.remotePort === socket.localPort && socket.remoteAddress?.endsWith(own.localAddress ?? '');
    return isOwn || (headers.via?.includes(this.via) ?? false);
  }

  /** Remembers a connection to the upstream, for `hasSent`. */
  track<Connection extends Socket>(socket: Connection): Connection {
    const { localPort } = socket;
    this.#connections.set(localPort, socket);
    return socket.once(
      'close',
      () => this.#connections.get(localPort) === socket && this.#connections.delete(localPort),
    );
  }

  /** Whether a caller with no credential may introspect. It is false if there is no answer. Callers share one question. */
  allowsIntrospection(): Promise<boolean> {
    const { query, seconds, rememberMs } = INTROSPECTION_PROBE;
    if (!this.#introspection || performance.now() - this.#introspection.at > rememberMs) {
      const answer = this.#ask(query, seconds).then(
        ({ json }) => isRecord(asRecord(json.data).__schema),
        () => false,
      );
      this.#introspection = { answer, at: performance.now() };
    }
    return this.#introspection.answer;
  }

  close(): Promise<void> {
    this.#breaker.retire();
    return this.#pool.destroy();
  }

  #attempt({ method, path, headers, body, lastsWith }: UpstreamRequest): Answer {
    const answer = new Answer(
      lastsWith ? undefined : this.#timeoutSeconds,
      lastsWith ? () => {} : this.#judge,
    );
    lastsWith?.once('close', () => answer.abort());
    if (body instanceof Readable) {
      // undici gets this listener's error too, but would hide that it is the client's mistake.
      body.on('error', (error) => answer.abort(error));
      body.pause().on('data', () => answer.extendTime());
    }
    this.#dispatch({ method, path, headers, body }, answer);
    return answer;
  }

  #dispatch({ method, path, headers, body }: Omit<UpstreamRequest, 'mayRepeat'>, answer: Answer): void {
    const options = { method, path, headers, body, servername: this.servername };
    this.#pool.dispatch(options, answer);
  }

  /** Failures only raise a doubt, since one client can cause them. The proxy's own probe decides. */
  readonly #judge = ({ status }: Answer, error?: Error): void => {
    // An API that is well can still answer one request in a way that cannot be used.
    if (error && (!(error instanceof UpstreamFailure) || error.kind === 'unusable')) return;
    this.#failures = error || OUTAGE_STATUSES.has(status) ? this.#failures + 1 : 0;
    if (this.#failures < FAILURES_IN_A_ROW || this.#isProbing || this.#breaker.isDown) return;
    this.#isProbing = true;
    void this.#probe()
      .catch((cause: unknown) => this.#breaker.trip(cause, this.#probe))
      .finally(() => {
        [this.#isProbing, this.#failures] = [false, 0];
      });
  };

  readonly #probe = async (): Promise<void> => {
    const { status, json } = await this.#ask('{ __typename }', this.#timeoutSeconds);
    // A server may answer 500, in GraphQL, to a caller with no credential.
    if (OUTAGE_STATUSES.has(status) && !('errors' in json)) throw new Error(`It answered ${status}.`);
  };

  /** For the proxy's own questions. */
  async #ask(query: string, seconds: number) {
    const answer = new Answer(seconds, () => {});
    const headers = ['accept', 'application/json', 'content-type', 'application/json', 'via', this.via];
    this.#dispatch(
      { method: 'POST', path: this.pathWith(''), headers, body: JSON.stringify({ query }) },
      answer,
    );
    const { status } = await answer.head;
    // What is not JSON says only that the server is there.
    const text = await readText(answer.body(), MAX_PROBE_BYTES).catch(() => '');
    answer.abort();
    return { status, json: asRecord(parseOrNothing(text)) };
  }
}
