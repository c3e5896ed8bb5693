import { GraphQLError } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { prefersGraphQLJson } from '../../utils/accept.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import { asRecord } from '../../utils/is-record.ts';

/**
 * A resolver's error may ask for a status such as 503, but GraphQL over HTTP allows `data` only with a 2xx.
 * If no root field has a value, the status is kept, because clients retry on it. Otherwise the data is kept.
 */
export function useStatusOfFailedFields(): Plugin {
  return {
    onResultProcess({ request, result, setResult }) {
      if (isAsyncIterable(result) || Array.isArray(result)) return;
      if (!result.errors || result.data === undefined) return;
      // A result that has a status of its own, as a replay does, is not a resolver's.
      if (httpIn(result).status !== undefined) return;
      const failures = result.errors.filter(asksToFail);
      if (failures.length === 0) return;

      const { data, ...withoutData } = result;
      const hasData = Object.values(data ?? {}).some((value) => value !== null);
      // Under `application/json`, Yoga ignores a status that is marked `spec`.
      const hasStatus =
        prefersGraphQLJson(request.headers.get('accept')) || failures.some((error) => !httpIn(error).spec);
      if (hasStatus && !hasData) return setResult(withoutData);
      setResult({
        ...result,
        errors: result.errors.map((error) => (asksToFail(error) ? withoutStatus(error) : error)),
      });
    },
  };
}

function httpIn({ extensions }: { readonly extensions?: Readonly<Record<string, unknown>> | undefined }) {
  return asRecord(extensions?.http);
}

function asksToFail(error: GraphQLError): boolean {
  return Number(httpIn(error).status) >= 300;
}

/** It makes a copy, because a resolver may throw the same error in another request. */
function withoutStatus(error: GraphQLError): GraphQLError {
  const { message, nodes, source, positions, path, originalError } = error;
  const extensions = { ...error.extensions, http: { ...error.extensions.http, status: undefined } };
  return new GraphQLError(message, { nodes, source, positions, path, originalError, extensions });
}
