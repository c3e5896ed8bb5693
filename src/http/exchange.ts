import type { ServerResponse } from 'node:http';
import { budgetHeaders, httpError, httpOf, type Refusal, type Ticket } from '../cost-limit/index.ts';
import type { GatewayRequest } from '../gateway/context.ts';
import { withoutInternals } from './masking.ts';

/** One HTTP request and its response. */
export interface HttpExchange extends GatewayRequest {
  readonly res: ServerResponse;
  readonly queryString: string;
  /** What stands for `:id` in the route. */
  readonly pathId: string;
  /** The caller's IP address, as `trustedProxies` report it. */
  callerIp(): string;
  /** With no id, the caller's address pays. So it does if this is never called. */
  waitTurn(payerId?: string): Promise<Refusal | undefined> | undefined;
}

/** Answers one path, whatever the method. */
export type Route = (exchange: HttpExchange) => void | Promise<void>;

/** By path, which may end in `/:id` or `/@:id`. */
export type Routes = Readonly<Record<string, Route>>;

/** Ends a response with a JSON body. */
export function sendJson(res: ServerResponse, status: number, body: unknown): void {
  res.statusCode = status;
  res.setHeader('Content-Type', 'application/json; charset=utf-8');
  res.end(JSON.stringify(body));
}

/** `allowed` is what the page's content security policy lets it do. It may do nothing else. */
export function sendPage(
  res: ServerResponse,
  html: string,
  allowed: readonly string[],
  type = 'text/html',
): void {
  const policy = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"];
  res.setHeader('Content-Type', `${type}; charset=utf-8`);
  res.setHeader('Content-Security-Policy', [...policy, ...allowed].join('; '));
  res.setHeader('Referrer-Policy', 'no-referrer');
  res.setHeader('X-Frame-Options', 'DENY');
  res.end(html);
}

/** Ends a response with an error in GraphQL's shape, so that a client has only one shape to read. */
export function sendError(res: ServerResponse, status: number, code: string, message: string): void {
  sendJson(res, status, { errors: [{ message, extensions: { code } }] });
}

/** Answers as the GraphQL route would. With a ticket, the response also shows the cost and the budget. */
export function sendRefusal(res: ServerResponse, refusal: Refusal, ticket?: Ticket, usualStatus = 400): void {
  const { status = usualStatus, headers } = httpOf(refusal);
  for (const [name, value] of Object.entries({ ...budgetHeaders(ticket?.budget), ...headers }))
    res.setHeader(name, value);
  sendJson(
    res,
    status,
    withoutInternals({ errors: [httpError(refusal)], extensions: ticket && { cost: ticket.cost } }),
  );
}

/** For a route that costs no points and names no client. It waits while the caller's address is in debt. */
export function free(route: Route): Route {
  return async (exchange) => {
    const refusal = await exchange.waitTurn();
    return refusal ? sendRefusal(exchange.res, refusal) : route(exchange);
  };
}

export function allFree(routes: Routes = {}): Routes {
  return Object.fromEntries(Object.entries(routes).map(([path, route]) => [path, free(route)]));
}

export const notFound: Route = ({ res }) =>
  sendError(res, 404, 'NOT_FOUND', 'No such route. The API is at /graphql.');

/** Answers 405 to any method but GET and HEAD. */
export function onlyGet(route: Route): Route {
  return (exchange) => {
    const { req } = exchange;
    if (req.method === 'GET' || req.method === 'HEAD') return route(exchange);
    return useGet(exchange);
  };
}

const useGet = free(({ res }) =>
  sendError(res.setHeader('Allow', 'GET, HEAD'), 405, 'BAD_REQUEST', 'Use GET.'),
);
