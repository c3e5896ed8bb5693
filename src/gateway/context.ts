import type { IncomingMessage } from 'node:http';
import type { GatewayClient } from '../control-plane/clients/identify.ts';
import type { FreeAllowance, Refusal } from '../cost-limit/index.ts';
import type { RequestLog } from '../http/request-log.ts';
import type { TraceHeaders } from '../http/tracing/trace-headers.ts';
import type { EventIds } from './subscriptions/event-ids.ts';

/** One request by HTTP, or one operation over a WebSocket. */
export interface GatewayRequest {
  /** For a WebSocket, the request that opened it. */
  readonly req: IncomingMessage;
  readonly route: string | undefined;
  readonly requestId: string;
  readonly log: RequestLog;
  /** Send them with a call to another service, so that it joins the request's trace. */
  readonly traceHeaders: TraceHeaders;
  /** Says whose free allowance the request draws on, and waits if that is in debt. Undefined if there is no wait. */
  waitTurn(payerId: string): Promise<Refusal | undefined> | undefined;
  /** Sets a response header. It does nothing over a WebSocket. */
  setHeader(name: string, value: string | string[]): void;
  /** Drops the connection. */
  hangUp(): void;
}

/** What the gateway adds to the context of plugins and resolvers. */
export interface GatewayContext<User = unknown> {
  readonly gateway: GatewayRequest & {
    readonly client: GatewayClient<User>;
    /** Count against it any heavy work that a price cannot foresee, under `payerIdOf(client)`. */
    readonly allowance: FreeAllowance;
    /** By `performance.now()`. Undefined if the time from then on is not one operation's own, as in a batch. */
    readonly startedAt: number | undefined;
    /** The body of a POST, as it was sent. */
    readonly body?: string | undefined;
    /** Undefined over a WebSocket. */
    readonly eventIds?: EventIds;
  };
}
