import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Policy } from '../../control-plane/policy/policy.ts';
import type { Route } from '../../http/exchange.ts';
import { InputError } from '../../platform/errors.ts';

/** Serves requests in place of Yoga, as a proxy does with those that it relays as streams. */
export interface Interceptor {
  /** Asked first, for every request to the public port. The route that it returns also gets preflights. */
  routeFor(req: IncomingMessage, path: string, isGatewayRoute: boolean): Route | undefined;
  /** Gets every WebSocket. */
  upgrade(req: IncomingMessage, connection: Duplex, head: Buffer): void;
}

export function assertModeFits({ mode }: Policy, interceptor: Interceptor | undefined): void {
  if (mode === 'shadow' && !interceptor)
    throw new InputError('mode: "shadow" is only for the proxy. Use "observe".');
}
