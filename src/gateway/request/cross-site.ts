// CORS stops neither a form nor a WebSocket, so a page on any site could send one with its visitor's cookies.
import type { IncomingMessage } from 'node:http';
import { badRequest } from '../../http/bodies.ts';

/** Returns whether the request came from a site that is neither the gateway's own nor named in `corsOrigins`. */
export function dropForeignCookies({ headers }: IncomingMessage, corsOrigins: readonly string[]): boolean {
  const { origin, host } = headers;
  const isForeign = origin !== undefined && URL.parse(origin)?.host !== host && !corsOrigins.includes(origin);
  if (isForeign) delete headers.cookie;
  return isForeign;
}

/** Treats a form as a browser would treat the same request in JSON. Throws a `RefusalError`. */
export function assertFromOwnSite(req: IncomingMessage, corsOrigins: readonly string[]): void {
  if (dropForeignCookies(req, corsOrigins) && !corsOrigins.includes('*'))
    throw badRequest('A form from another site is taken only if corsOrigins lists that site.');
}
