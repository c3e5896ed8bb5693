import type { ExecutionResult, GraphQLError } from 'graphql';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import { rejected } from '../refusal.ts';
import { withCost } from '../settlement/report.ts';
import type { Ticket } from '../settlement/ticket.ts';
import { httpErrorsOf, httpIn, refusalOf } from './http.ts';

/** A resolver may refuse a request too, as a login does, and a backend may fail. */
const RETRYABLE_STATUSES = [503, 429, 502, 504];

/** Closes a ticket with what the server answered. Returns the response, with its cost. */
export function settleResult(ticket: Ticket, result: ExecutionResult, isAbandoned = false): ExecutionResult {
  if (ticket.refusal) return refusedResult(ticket);
  const { errors } = result;
  if (!errors) return withCost(result, ticket.settle(result, { isAbandoned }));
  if (wasStoppedBeforeRunning(result)) return withCost(result, ticket.cancel(refusalOf(errors)));
  const [retryable] = RETRYABLE_STATUSES.flatMap(
    (status) => errors.find((error) => httpIn(error).status === status) ?? [],
  );
  return withCost(
    result,
    ticket.settle(result, { isAbandoned, refusal: retryable && refusalOf([retryable]) }),
  );
}

/** The response to a request that the meter has refused. */
export function refusedResult({ refusal, cost }: Ticket): ExecutionResult {
  return { errors: refusal && httpErrorsOf(refusal), extensions: { cost } };
}

/** Yoga would send a stream in a batch as `{}`, and leave it open. */
export function refuseStream(
  result: ExecutionResult | (AsyncIterable<ExecutionResult> & ExecutionResult),
): ExecutionResult {
  if (!isAsyncIterable(result)) return result;
  void result[Symbol.asyncIterator]().return?.();
  const message = 'A batch cannot hold a subscription, @defer or @stream. Send it alone.';
  return { errors: httpErrorsOf(rejected('BAD_REQUEST', message)), extensions: result.extensions };
}

/** Once execution has begun, a result has `data`, even if it is null. */
function wasStoppedBeforeRunning(result: ExecutionResult): boolean {
  const { errors = [] } = result;
  const isRequestError = (error: GraphQLError) => !error.path && (httpIn(error).status ?? 0) < 500;
  return result.data === undefined && errors.length > 0 && errors.every(isRequestError);
}
