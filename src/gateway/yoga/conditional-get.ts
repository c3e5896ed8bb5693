import { type Plugin, processRegularResult } from 'graphql-yoga';
import { etagOf, holdsEtag } from '../../http/etags.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import { asRecord } from '../../utils/is-record.ts';
import type { GatewayContext } from '../operation.ts';

/**
 * Gives a query that is sent by GET an `ETag`, and answers 304 if the caller has that result already. The tag is
 * weak, because it leaves out the cost, which differs each time.
 */
export function useConditionalGet(): Plugin<object, GatewayContext> {
  return {
    onResultProcess({ request, result, resultProcessor, setResult, serverContext: { gateway } }) {
      // A caller who sends `GraphQL-Cost` wants the cost, and a 304 has no body.
      if (request.method !== 'GET' || request.headers.has('graphql-cost')) return;
      if (isAsyncIterable(result) || Array.isArray(result) || resultProcessor !== processRegularResult)
        return;
      if (!result.data || result.errors) return;
      const { cost: _, http, ...extensions } = result.extensions ?? {};
      // A public response comes with its own status and body.
      if (result.stringify || asRecord(http).status !== undefined) return;

      const etag = etagOf(JSON.stringify([result.data, extensions]));
      gateway.setHeader('ETag', `W/${etag}`);
      if (holdsEtag(gateway.req, etag))
        setResult({ ...result, extensions: { http: { ...asRecord(http), status: 304 } } });
    },
  };
}
