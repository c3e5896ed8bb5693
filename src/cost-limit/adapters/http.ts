import { GraphQLError } from 'graphql';
import { prefersGraphQLJson } from '../../utils/accept.ts';
import { asRecord } from '../../utils/is-record.ts';
import { errorsOf, type Refusal, type RefusalCode } from '../refusal.ts';
import type { RequestHeaders } from './options.ts';

/** What `extensions.http` holds, in a result or an error. Yoga and Apollo Server read it, and do not send it. */
export interface HttpExtension {
  readonly status?: number | undefined;
  /** The status applies only to `application/graphql-response+json`. Under `application/json`, it is 200. */
  readonly spec?: boolean;
  readonly headers?: Readonly<Record<string, string>>;
}

const REQUEST_ERROR = { status: 400, spec: true };

const HTTP_BY_CODE: Readonly<Record<string, HttpExtension>> = {
  BAD_REQUEST: { status: 400 },
  CLIENT_SUSPENDED: { status: 403 },
  DOCUMENT_TOO_LARGE: REQUEST_ERROR,
  GONE: { status: 410 },
  GRAPHQL_PARSE_FAILED: REQUEST_ERROR,
  GRAPHQL_VALIDATION_FAILED: REQUEST_ERROR,
  IDEMPOTENCY_KEY_IN_USE: { status: 409 },
  IDEMPOTENCY_KEY_REUSED: { status: 422 },
  IDEMPOTENCY_OUTCOME_UNKNOWN: { status: 409 },
  INSUFFICIENT_SCOPE: { status: 403, headers: { 'WWW-Authenticate': 'Bearer error="insufficient_scope"' } },
  INVALID_CREDENTIAL: { status: 401, headers: { 'WWW-Authenticate': 'Bearer error="invalid_token"' } },
  INVALID_PAGE_SIZE: REQUEST_ERROR,
  LOGIN_THROTTLED: { status: 429 },
  MAX_COST_EXCEEDED: REQUEST_ERROR,
  MAX_DEPTH_EXCEEDED: REQUEST_ERROR,
  PERSISTED_QUERY_HASH_MISMATCH: { status: 400 },
  // Apollo iOS sends the text only after a 200.
  PERSISTED_QUERY_NOT_FOUND: { status: 200 },
  PERSISTED_QUERY_REQUIRED: REQUEST_ERROR,
  QUOTA_EXCEEDED: { status: 429 },
  RATE_LIMITED: { status: 429 },
  REQUEST_TOO_LARGE: { status: 413 },
  SERVICE_UNAVAILABLE: { status: 503 },
  TOO_MANY_IN_FLIGHT: { status: 429 },
} satisfies Record<RefusalCode, HttpExtension> & Record<string, HttpExtension>;

const KIND_BY_STATUS: Readonly<Record<number, Refusal['kind']>> = {
  403: 'forbidden',
  429: 'throttled',
  503: 'unavailable',
};

/** The status and headers that a refusal is sent with. An error that asks for its own gets those. */
export function httpOf({ code, retryAfterMs, errors }: Refusal): HttpExtension {
  if (errors?.[0]?.extensions?.http) return httpIn(errors[0]);
  const http = Object.hasOwn(HTTP_BY_CODE, code) ? HTTP_BY_CODE[code] : undefined;
  return retryAfterMs === undefined
    ? { ...http }
    : { status: http?.status, headers: { 'Retry-After': String(Math.ceil(retryAfterMs / 1000)) } };
}

/** The status of a refusal, for a server that does not read `extensions.http` as Yoga does. */
export function statusFor(refusal: Refusal, { headers }: RequestHeaders): number {
  const { status = 200, spec } = httpOf(refusal);
  return spec && !prefersGraphQLJson(headers.get('accept')) ? 200 : status;
}

/** A refusal as GraphQL errors that carry its status and headers. */
export function httpErrorsOf(refusal: Refusal): readonly GraphQLError[] {
  const [http, errors] = [httpOf(refusal), errorsOf(refusal)];
  if (http.status) for (const { extensions } of errors) extensions.http ??= http;
  return errors;
}

/** A refusal as one error, to throw from a resolver or a server's hook. `http` replaces its code's usual status. */
export function httpError(refusal: Refusal, http?: HttpExtension): GraphQLError {
  const [error = new GraphQLError(refusal.message)] = httpErrorsOf(refusal);
  if (http) error.extensions.http = http;
  return error;
}

/** A refusal with another status than its code's usual one. */
export function withHttp(refusal: Refusal, http: HttpExtension): Refusal {
  return { ...refusal, errors: [httpError(refusal, http)] };
}

/** A refusal's first error, with no HTTP but the given status. Other servers would send Yoga's form of it to the client. */
export function singleError(refusal: Refusal, status?: number): GraphQLError {
  const [{ source, positions, extensions: { http: _, ...extensions } = {} } = {}] = errorsOf(refusal);
  return new GraphQLError(refusal.message, {
    source,
    positions,
    extensions: { ...extensions, ...(status && { http: { status } }) },
  });
}

/** The refusal that a server's own errors amount to. */
export function refusalOf(errors: readonly GraphQLError[]): Refusal {
  const { code = 'BAD_REQUEST', budget, retryAfterMs } = errors[0]?.extensions ?? {};
  const refusal: Refusal = {
    code: String(code),
    message: errors[0]?.message ?? '',
    kind: 'rejected',
    retryAfterMs: typeof retryAfterMs === 'number' ? retryAfterMs : undefined,
    budget: typeof budget === 'string' ? budget : undefined,
    errors,
  };
  return { ...refusal, kind: KIND_BY_STATUS[httpOf(refusal).status ?? 0] ?? 'rejected' };
}

/** What a result or an error asks for in its `extensions.http`. */
export function httpIn({
  extensions,
}: {
  readonly extensions?: Record<string, unknown> | undefined;
}): HttpExtension {
  const { status, spec, headers } = asRecord(extensions?.http);
  const given = headers instanceof Map ? [...headers] : Object.entries(asRecord(headers));
  return {
    status: typeof status === 'number' ? status : undefined,
    spec: spec === true,
    headers: Object.fromEntries(given.map(([name, value]) => [name, String(value)])),
  };
}
