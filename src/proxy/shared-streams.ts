import { rejected, withHttp } from '../cost-limit/index.ts';
import type { SentRequest } from '../gateway/pipeline.ts';
import type { HttpExchange } from '../http/exchange.ts';
import { type Admitted, MAX_OPERATIONS, type RelayedOperation } from './relayed-operation.ts';

const TOKEN_HEADER = 'x-graphql-event-stream-token';
const NO_STREAM = withHttp(
  rejected(
    'BAD_REQUEST',
    'Open the event stream first, on the same instance, and give each operation a new id.',
  ),
  { status: 409 },
);

/** The operations whose results share one event stream, by their ids. `stop` tells the upstream to end one. */
export class SharedStream extends Map<unknown, { readonly relayed: RelayedOperation; stop(): void }> {
  end(id: unknown): void {
    this.get(id)?.relayed.end();
    this.delete(id);
  }
}

/**
 * graphql-sse's single-connection mode. A client reserves a token with a PUT, and opens one event stream with it.
 * It then starts each operation with a POST, which is answered 202, and ends it with a DELETE.
 */
export class SharedStreams {
  readonly #byToken = new Map<string | null, SharedStream>();

  /** Undefined if the request has no token. Otherwise call `close` when its response ends. */
  open(exchange: HttpExchange): { stream: SharedStream; close(): void } | undefined {
    const [token, stream] = [tokenOf(exchange), new SharedStream()];
    if (!token) return undefined;
    this.#byToken.set(token, stream);
    const close = () => {
      if (this.#byToken.get(token) === stream) this.#byToken.delete(token);
      for (const id of stream.keys()) stream.end(id);
    };
    return { stream, close };
  }

  /** The id of the operation that a request starts or ends. One whose results would not be metered is refused. */
  check(exchange: HttpExchange, { operations: [operation], isBatch }: SentRequest): string | undefined {
    const isDelete = exchange.req.method === 'DELETE';
    const id = isDelete
      ? new URLSearchParams(exchange.queryString).get('operationId')
      : operation.params.extensions?.operationId;
    if (typeof id !== 'string' || !tokenOf(exchange)) return undefined;
    const stream = this.#byToken.get(tokenOf(exchange));
    if (!isDelete && (!stream || isBatch || stream.has(id) || stream.size >= MAX_OPERATIONS))
      operation.refusal ??= NO_STREAM;
    return id;
  }

  /** Starts or ends the operation that an admitted request names. */
  apply({ exchange, operations: [relayed], operationId }: Admitted, stop: () => void): void {
    const stream = this.#byToken.get(tokenOf(exchange));
    if (!relayed.goesUpstream) return;
    stream?.end(operationId);
    if (exchange.req.method !== 'DELETE') stream?.set(operationId, { relayed, stop });
  }

  /** Whether a request's operation goes on in a stream, after the upstream has answered with this status. */
  keeps({ exchange, operations, operationId }: Admitted, status: number | undefined): boolean {
    const stream = operationId === undefined ? undefined : this.#byToken.get(tokenOf(exchange));
    if (stream?.get(operationId)?.relayed !== operations[0]) return false;
    if (status !== 202) stream?.end(operationId);
    return status === 202;
  }
}

function tokenOf({ req, queryString }: HttpExchange): string | null {
  return req.headers[TOKEN_HEADER]?.toString() ?? new URLSearchParams(queryString).get('token');
}
