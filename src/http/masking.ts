import { type ExecutionResult, type FormattedExecutionResult, GraphQLError, locatedError } from 'graphql';
import { maskError as maskUnexpected } from 'graphql-yoga';
import { httpError, RefusalError, unavailable } from '../cost-limit/index.ts';
import { databaseOutage, ranOutOfTime } from '../platform/database/outage.ts';
import { messageOf, rootCause } from '../platform/errors.ts';
import type { RequestLog } from './request-log.ts';

const causes = new WeakMap<Error, unknown>();

/** Leaves an error that was meant for the client. A database outage becomes a 503, and anything else is hidden. */
export function maskError(error: unknown): GraphQLError {
  const { originalError, nodes, path } = error instanceof GraphQLError ? error : {};
  const cause = originalError ?? error;
  if (error instanceof RefusalError) return httpError(error.refusal);
  const outage = databaseOutage(cause);
  const shown = outage
    ? locatedError(httpError({ ...unavailable(outage), hasRun: ranOutOfTime(cause) }), nodes, path)
    : maskUnexpected(error, 'Unexpected error.', false);
  const located = shown instanceof GraphQLError ? shown : locatedError(shown, nodes, path);
  if (shown !== error) causes.set(located, cause);
  return located;
}

/** Logs what the masking hid, once for each cause. */
export function logMaskedErrors({ errors }: ExecutionResult, log: RequestLog): void {
  if (!errors) return;
  for (const cause of new Set(errors.map((error) => causes.get(error)))) {
    if (databaseOutage(cause)) log.add({ cause: messageOf(rootCause(cause)) });
    else if (cause) log.unexpected(cause);
  }
}

/** Drops the extensions that are only for the server, as Yoga does for the responses that it writes itself. */
export function withoutInternals({
  errors,
  extensions = {},
  ...result
}: ExecutionResult): FormattedExecutionResult {
  const shown = ({ http: _, unexpected: __, ...rest }: Record<string, unknown>) =>
    Object.keys(rest).length > 0 ? rest : undefined;
  return {
    errors: errors?.map(({ message, locations, path, extensions = {} }) => ({
      message,
      locations,
      path,
      extensions: shown(extensions),
    })),
    ...result,
    extensions: shown(extensions),
  };
}
