import type { ExecutionResult, GraphQLError } from 'graphql';
import { statusOf } from './refusal.ts';
import type { Claim } from './steps.ts';

export interface Costs {
  readonly requested: number;
  readonly actual: number;
}

export function finalCharge(
  { requested, actual }: Costs,
  result: ExecutionResult,
  hasHungUp: boolean,
): number {
  if (isOutage(result)) return 0;
  // A failure can null a costly result after the work is done, and so can hanging up.
  return result.errors?.length || hasHungUp ? Math.max(actual, requested) : actual;
}

export function closeClaim(claim: Claim, result: ExecutionResult | undefined): Promise<void> {
  if (!result || isOutage(result)) return claim.finish(undefined);
  return wasOnlyThrottled(result) ? claim.release() : claim.finish(result);
}

/** Every root field told the client to wait, as a password check may. */
function wasOnlyThrottled({ data, errors = [] }: ExecutionResult): boolean {
  const isThrottle = (error: GraphQLError) => statusOf(error) === 429 && error.path?.length === 1;
  return errors.length > 0 && errors.every(isThrottle) && errors.length === Object.keys(data ?? {}).length;
}

function isOutage({ errors }: ExecutionResult): boolean {
  return errors?.some((error) => statusOf(error) === 503) ?? false;
}
