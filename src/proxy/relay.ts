import { type ExecutionResult, type FormattedExecutionResult, GraphQLError } from 'graphql';
import { Refusal } from '../cost-limit/index.ts';
import { stringifyExact } from './exact-json.ts';
import type { Answer, UpstreamFailure } from './upstream.ts';

export const RELAYED_HEADERS = ['set-cookie', 'www-authenticate', 'retry-after'];

/** The endpoint writes a result with its own `stringify`, if it has one. */
interface Relayed extends ExecutionResult {
  stringify(result: FormattedExecutionResult): string;
}

/**
 * The meter and Yoga see the data, and one error of ours for all of the upstream's. The client gets the
 * upstream's own body, so nothing in that is rewritten, and nothing in it can set a header or a metric's label.
 */
export function relayed({ status, body }: Answer): Relayed {
  const extensions = { code: 'UPSTREAM_ERRORS', ...(status === 503 && { http: { status } }) };
  const hasFailed = Boolean(body.errors?.length) || status >= 400;
  return {
    // An upstream that answers with errors alone may still have done the work.
    data: body.data ?? null,
    ...(hasFailed && { errors: [new GraphQLError('The upstream answered with errors.', { extensions })] }),
    extensions: { http: { status } },
    stringify: (metered) =>
      stringifyExact({ ...body, extensions: { ...Object(body.extensions), cost: metered.extensions?.cost } }),
  };
}

/** Throws a `Refusal`, which is refunded, if the upstream did no work. */
export function failed({ kind, message }: UpstreamFailure): ExecutionResult {
  const http = { status: kind === 'timeout' ? 504 : 502 };
  const errors = [new GraphQLError(message, { extensions: { code: 'UPSTREAM_FAILED', http } })];
  if (kind === 'unreached') throw new Refusal(errors);
  return { errors };
}
