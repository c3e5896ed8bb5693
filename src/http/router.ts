import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import cors from 'cors';
import { addressId } from '../control-plane/clients/ids.ts';
import { fromPolicy } from '../control-plane/policy/from-policy.ts';
import { BUDGET_HEADERS, type FreeAllowance } from '../cost-limit/index.ts';
import { REPLAYED_HEADER } from '../gateway/idempotency/saved-result.ts';
import type { Interceptor } from '../gateway/intercept/interceptor.ts';
import type { Services } from '../gateway/services.ts';
import { claimBody, declaredBytes, discardBody, limitWriting } from './bodies.ts';
import { free, type HttpExchange, notFound, type Route, type Routes, sendError } from './exchange.ts';
import { RequestLog } from './request-log.ts';
import { RequestSpan } from './tracing/request-span.ts';
import { incomingTraceHeaders } from './tracing/trace-headers.ts';

const WELL_FORMED_REQUEST_ID = /^[\w.:=-]{1,100}$/;
const POLLED = /^\/(health\/|metrics$)/;
const PREFLIGHT_CACHE_SECONDS = 7200;

/** Settles when the route has done its work, and never rejects. */
export type RequestHandler = (req: IncomingMessage, res: ServerResponse) => Promise<void>;

/** Finds a request's route, and adds what every route shares: a request id, CORS, a payer, and one line in the log. */
export function createRouter(
  routes: Routes,
  services: Services,
  allowance: FreeAllowance,
  otherPath: Route = notFound,
  interceptor?: Interceptor,
): RequestHandler {
  const { log: logger, metrics, addressOf, tracing } = services;
  const { timeouts } = services.policy;
  const routeByPath = new Map(Object.entries(routes));
  const allowOrigins = fromPolicy(services, ({ corsOrigins }) =>
    cors({
      origin: corsOrigins.includes('*') ? '*' : [...corsOrigins],
      // For the cookies that a proxy passes on.
      credentials: !corsOrigins.includes('*'),
      methods: ['GET', 'POST', 'PUT'],
      exposedHeaders: [
        ...BUDGET_HEADERS,
        REPLAYED_HEADER,
        'X-Request-Id',
        'ETag',
        'Deprecation',
        'Sunset',
        'Link',
      ],
      maxAge: PREFLIGHT_CACHE_SECONDS,
    }),
  );
  const otherwise = free(otherPath);
  const discardAtCost = (req: IncomingMessage, payerId: string) =>
    discardBody(req, timeouts.headerSeconds, (bytes) => {
      allowance.spendOnBytes(payerId, bytes);
      return !allowance.isInDebt(payerId);
    });

  return async (req, res) => {
    const startedAt = performance.now();
    const [, path = '/', queryString = ''] = /^([^?]+?)\/?(?:\?(.*))?$/.exec(req.url ?? '') ?? [];
    const requestId = requestIdOf(req);
    const idStart = idStartOf(path, routeByPath);
    const pattern = routeByPath.has(path) ? path : `${path.slice(0, idStart)}:id`;
    const route = routeByPath.get(pattern);
    // The log gets the route, because a query string or an unknown path may hold a secret.
    const logged = { requestId, method: req.method, route: route && pattern };
    const isPolled = POLLED.test(path);
    const span = tracing && !isPolled ? new RequestSpan(tracing, req, logged) : undefined;
    const log = new RequestLog(logger, logged, isPolled ? 'debug' : 'info', span);
    const hasLargeBody = claimBody(req);
    let clientId: string | undefined;
    const payerId = () => clientId ?? addressId(addressOf(req));
    const exchange: HttpExchange = {
      req,
      res,
      route: logged.route,
      pathId: path.slice(idStart),
      requestId,
      queryString,
      log,
      traceHeaders: span?.headers ?? incomingTraceHeaders(req),
      callerIp: () => addressOf(req),
      waitTurn(id) {
        clientId = id;
        return allowance.wait(payerId());
      },
      setHeader: (name, value) => res.setHeader(name, value),
      hangUp: () => res.destroy(),
    };
    res.setHeader('X-Request-Id', requestId);
    res.setHeader('Cache-Control', 'private, no-store');
    res.setHeader('X-Content-Type-Options', 'nosniff');

    try {
      const intercepting = interceptor?.routeFor(req, path, route !== undefined);
      const isPreflight = req.method === 'OPTIONS';
      // A preflight is never refused, since the request behind it may have a credential.
      if (isPreflight && !intercepting) await exchange.waitTurn();
      // It answers a preflight itself.
      if (isPreflight ? !intercepting : req.headers.origin) allowOrigins()(req, res, () => {});
      const answer = intercepting ?? (hasValidHost(req) ? (route ?? otherwise) : badHost);
      if (!res.writableEnded) await log.inSpan(() => answer(exchange));
    } catch (error) {
      log.unexpected(error);
      if (res.headersSent) res.destroy();
      else sendError(res, 500, 'INTERNAL_SERVER_ERROR', 'Unexpected error.');
    }

    // The meter accounts for the request of a client. Health checks must not put a load balancer in debt.
    if (!clientId && !isPolled) allowance.spendOnRequest(payerId());
    if (!clientId && req.readableAborted) allowance.spendOnBytes(payerId(), declaredBytes(req) ?? 0);
    if (hasLargeBody) discardAtCost(req, payerId());
    limitWriting(res, timeouts.bodySeconds);

    const ms = performance.now() - startedAt;
    metrics.countResponse(exchange.route, res.statusCode, ms);
    log.add({ status: res.statusCode, ms: Math.round(ms * 10) / 10 });
    log.write();
  };
}

/** An id is the last segment of a path. A route such as `/@:id` takes the segments that start with "@". */
function idStartOf(path: string, routeByPath: ReadonlyMap<string, Route>): number {
  const start = path.lastIndexOf('/') + 1;
  return path[start] === '@' && routeByPath.has(`${path.slice(0, start)}@:id`) ? start + 1 : start;
}

/** A load balancer's id is kept, so that its log and this one can be joined. */
function requestIdOf({ headers }: IncomingMessage): string {
  const given = headers['x-request-id'];
  return typeof given === 'string' && WELL_FORMED_REQUEST_ID.test(given) ? given : randomUUID();
}

let lastValidHost: string | undefined;

function hasValidHost({ headers: { host } }: IncomingMessage): boolean {
  if (!host || host === lastValidHost) return true;
  if (URL.canParse(`http://${host}`)) lastValidHost = host;
  return host === lastValidHost;
}

const badHost = free(({ res }) =>
  sendError(res, 400, 'BAD_REQUEST', 'The Host header is not a valid host and port.'),
);
