import type { ExecutionResult } from 'graphql';
import { type Budget, budgetHeaders, httpOf, refusalOf, statusFor } from '../cost-limit/index.ts';
import type { HttpExchange } from '../http/exchange.ts';
import { withoutInternals } from '../http/masking.ts';
import { acceptedBy } from '../utils/accept.ts';
import { asciiJson } from '../utils/exact-json.ts';
import { EVENTS } from './frames.ts';
import { UpstreamFailure } from './upstream-failure.ts';

/** A result of the proxy's own, to put among the upstream's. */
export const jsonOf = (result: ExecutionResult) => asciiJson(withoutInternals(result));

/**
 * Answers with results of the proxy's own, as Yoga would send them. One status cannot describe a batch, so it gets 200,
 * unless it has failed as a whole.
 */
export function sendOwnResults(
  exchange: HttpExchange,
  results: readonly ExecutionResult[],
  { isBatch, budget, hasFailed }: { isBatch: boolean; budget?: Budget | undefined; hasFailed?: boolean },
): void {
  const { req, res } = exchange;
  const { accept = null } = req.headers;
  const errors = isBatch && !hasFailed ? undefined : results.find((result) => result.errors)?.errors;
  const refusal = errors && refusalOf(errors);
  const headers = { ...budgetHeaders(isBatch ? undefined : budget), ...(refusal && httpOf(refusal).headers) };
  exchange.setOwnHeaders();
  for (const header of Object.entries(headers)) res.setHeader(...header);
  res.statusCode = refusal ? statusFor(refusal, { headers: { get: () => accept } }) : 200;

  const shown = results.map(withoutInternals);
  const text = JSON.stringify(isBatch ? shown : shown[0]);
  const { json, events, jsonType } = acceptedBy(accept);
  const isEvent = events > 0 && json === 0;
  res.setHeader('Content-Type', isEvent ? 'text/event-stream' : `${jsonType}; charset=utf-8`);
  res.end(isEvent ? EVENTS.farewell(text) : text);
}

/** For a request that has no ticket to fail. */
export function sendFailure(exchange: HttpExchange, error: unknown): void {
  const { reason, refusal } = UpstreamFailure.broken(error);
  exchange.log.add({ cause: reason });
  sendOwnResults(exchange, [{ errors: refusal.errors }], { isBatch: false });
}
