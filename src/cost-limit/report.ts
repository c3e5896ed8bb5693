import type { ExecutionResult } from 'graphql';
import type { Budget } from './account.ts';
import type { ExplainedField } from './pricing/explain.ts';

/** `extensions.cost`, in the names that Shopify's clients read. */
export interface CostReport {
  /** Null when no price could be worked out. */
  readonly requestedQueryCost: number | null;
  /** Null when nothing ran. */
  readonly actualQueryCost: number | null;
  readonly charged: number;
  readonly throttleStatus?: {
    readonly maximumAvailable: number;
    readonly currentlyAvailable: number;
    readonly restoreRate: number;
  };
  readonly depth?: number;
  readonly fields?: readonly ExplainedField[];
}

/** The headers that a browser must be allowed to read. */
export const BUDGET_HEADERS = [
  'RateLimit',
  'RateLimit-Policy',
  'Retry-After',
  'X-RateLimit-Limit',
  'X-RateLimit-Remaining',
  'X-RateLimit-Reset',
];

export function throttleStatusOf({ capacity, available, refillPerSecond }: Budget) {
  return { maximumAvailable: capacity, currentlyAvailable: available, restoreRate: refillPerSecond };
}

/** Yoga sends `extensions.http` as headers, and leaves it out of the body. */
export function withReport(
  result: ExecutionResult,
  cost: CostReport,
  budget: Budget | undefined,
): ExecutionResult {
  const given = Object(result.extensions?.http);
  const http = { ...given, headers: { ...given.headers, ...(budget && budgetHeaders(budget)) } };
  return { ...result, extensions: { ...result.extensions, cost, http } };
}

/** The first two follow draft-ietf-httpapi-ratelimit-headers-10, whose numbers are all integers. */
function budgetHeaders(budget: Budget): Record<string, string> {
  const limit = Math.floor(budget.capacity);
  const window = Math.max(1, Math.ceil(budget.capacity / budget.refillPerSecond));
  const wait = Math.ceil((budget.retryAfterMs ?? budget.msUntilFull) / 1000);
  return {
    'RateLimit-Policy': `"points";q=${limit};w=${window}`,
    RateLimit: `"points";r=${budget.available};t=${wait}`,
    'X-RateLimit-Limit': String(limit),
    'X-RateLimit-Remaining': String(budget.available),
    'X-RateLimit-Reset': String(Math.ceil(budget.fullAt / 1000)),
  };
}
