import type { Answer } from './answer.ts';
import { QuotaExceededError } from './errors.ts';

const RETRIED_STATUSES = [429, 500, 502, 503, 504];
const FIRST_BACKOFF_MS = 200;
const LONGEST_BACKOFF_MS = 10_000;

/** No answer is a network error. `isRepeatable` is whether running the request twice would do no harm. */
export function mayRetry(answer: Answer | undefined, isRepeatable: boolean): boolean {
  if (!answer) return isRepeatable;
  const { response, code, mayHaveRun } = answer;
  if (code === 'IDEMPOTENCY_KEY_IN_USE') return true;
  // A saved result would only be replayed again.
  if (response.headers.has('idempotent-replayed')) return false;
  return RETRIED_STATUSES.includes(response.status) && (isRepeatable || !mayHaveRun);
}

/** Full jitter, on top of what the server asked for, and within the time that is left. */
export function backoffMs(earlierRetries: number, askedMs: number, leftMs: number): number {
  const ceiling = Math.min(
    FIRST_BACKOFF_MS * 2 ** earlierRetries,
    LONGEST_BACKOFF_MS,
    (leftMs - askedMs) / 2,
  );
  return Math.ceil(askedMs + Math.random() * ceiling);
}

/** Whether a 429 holds for the credential's other requests too, as a limit on one field does not. */
export function throttlesAll({ code, shortOf }: Answer): boolean {
  return code === undefined || shortOf === 'points' || shortOf === 'in-flight';
}

export function quotaErrorIn({ code, budget, retryAfterMs }: Answer): QuotaExceededError | undefined {
  if (code !== 'QUOTA_EXCEEDED' || retryAfterMs === undefined) return undefined;
  return new QuotaExceededError(budget?.daily?.resetAt ?? new Date(Date.now() + retryAfterMs), retryAfterMs);
}
