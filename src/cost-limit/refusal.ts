import { GraphQLError } from 'graphql';

/** Yoga answers a `spec` error with its status under application/graphql-response+json, else with 200. */
const REQUEST_ERROR = { status: 400, spec: true };

const HTTP_BY_CODE = {
  BAD_REQUEST: { status: 400 },
  CLIENT_SUSPENDED: { status: 403 },
  DOCUMENT_TOO_LARGE: REQUEST_ERROR,
  GONE: { status: 410 },
  GRAPHQL_PARSE_FAILED: REQUEST_ERROR,
  GRAPHQL_VALIDATION_FAILED: REQUEST_ERROR,
  IDEMPOTENCY_KEY_IN_USE: { status: 409 },
  IDEMPOTENCY_KEY_REUSED: { status: 422 },
  IDEMPOTENCY_OUTCOME_UNKNOWN: { status: 409 },
  INVALID_CREDENTIAL: { status: 401, headers: { 'WWW-Authenticate': 'Bearer error="invalid_token"' } },
  INVALID_PAGE_SIZE: REQUEST_ERROR,
  LOGIN_THROTTLED: { status: 429 },
  MAX_COST_EXCEEDED: REQUEST_ERROR,
  MAX_DEPTH_EXCEEDED: REQUEST_ERROR,
  PERSISTED_QUERY_HASH_MISMATCH: { status: 400 },
  PERSISTED_QUERY_NOT_FOUND: REQUEST_ERROR,
  PERSISTED_QUERY_REQUIRED: REQUEST_ERROR,
  QUOTA_EXCEEDED: { status: 429 },
  RATE_LIMITED: { status: 429 },
  REQUEST_TOO_LARGE: { status: 413 },
  SERVICE_UNAVAILABLE: { status: 503 },
  TOO_MANY_IN_FLIGHT: { status: 429 },
  UPSTREAM_FAILED: { status: 502 },
};

const OUTAGE_RETRY_MS = 1000;

export type RefusalCode = keyof typeof HTTP_BY_CODE;

/** A request that will not run, with the errors that tell the client why. */
export class Refusal extends Error {
  readonly errors: readonly GraphQLError[];

  constructor(errors: readonly GraphQLError[]) {
    super(errors[0]?.message);
    this.errors = errors;
  }

  get code(): unknown {
    return this.errors[0]?.extensions.code;
  }
}

export function refusal(code: RefusalCode, message: string, details?: Record<string, unknown>): Refusal {
  return new Refusal([
    new GraphQLError(message, { extensions: { code, http: HTTP_BY_CODE[code], ...details } }),
  ]);
}

/** The error of a refusal that waiting cures. `budget` names what ran short. */
export function waitError(
  code: RefusalCode,
  message: string,
  retryAfterMs: number,
  budget?: string,
): GraphQLError {
  const http = { ...HTTP_BY_CODE[code], headers: { 'Retry-After': String(Math.ceil(retryAfterMs / 1000)) } };
  return new GraphQLError(message, { extensions: { code, retryAfterMs, ...(budget && { budget }), http } });
}

export function outageError(cause: string): GraphQLError {
  return waitError('SERVICE_UNAVAILABLE', `${cause} Try again.`, OUTAGE_RETRY_MS);
}

export function retryLater(
  code: RefusalCode,
  message: string,
  retryAfterMs: number,
  budget: string,
): Refusal {
  // These come in floods, and their stacks, which nobody reads, would be a sixth of their cost.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const refused = new Refusal([
    waitError(code, `${message} Retry in ${retryAfterMs} ms.`, retryAfterMs, budget),
  ]);
  Error.stackTraceLimit = stackTraceLimit;
  return refused;
}

export function unavailable(cause: string): Refusal {
  return new Refusal([outageError(cause)]);
}

/** Gives graphql's own errors a code and a status, keeping their messages and locations. */
export function refusalFrom(code: RefusalCode, errors: readonly GraphQLError[]): Refusal {
  const extensions = { code, http: HTTP_BY_CODE[code] };
  return new Refusal(
    errors.map(
      ({ message, source, positions }) => new GraphQLError(message, { source, positions, extensions }),
    ),
  );
}

/** The HTTP status that an error asks for, if it asks. */
export function statusOf(error: GraphQLError | undefined): number | undefined {
  return Object(error?.extensions?.http).status;
}
