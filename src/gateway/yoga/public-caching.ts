import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Plugin, YogaInitialContext } from 'graphql-yoga';
import { BUDGET_HEADERS, type CostLimitContext, selectedFields } from '../../cost-limit/index.ts';
import { etagOf, holdsEtag } from '../../http/etags.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import type { GatewayContext } from '../operation.ts';
import { isPersisted } from '../persisted/documents.ts';

const VARY = 'Authorization, X-API-Key, GraphQL-Cost, Accept, Origin';

type Context = GatewayContext & Partial<CostLimitContext & YogaInitialContext> & { res?: ServerResponse };

/**
 * Lets shared caches keep the answer to a persisted query that an anonymous caller sends by GET.
 * `isPersonal` says whether a field, named as `Type.field`, depends on who asks. A query with such a field stays private.
 */
export function usePublicCaching(isPersonal: (field: string) => boolean): Plugin<object, Context> {
  return {
    onResultProcess({ request, result, setResult, serverContext: { gateway, costLimit, params, res } }) {
      if (request.method !== 'GET' || request.headers.has('graphql-cost') || !gateway.client.isAnonymous)
        return;
      if (!(res && costLimit?.quote && params && isPersisted(params))) return;
      if (isAsyncIterable(result) || Array.isArray(result) || result.errors) return;
      if ([...selectedFields(costLimit.quote.price.plan)].some(isPersonal)) return;
      const { data } = result;
      const body = JSON.stringify({ data });
      setResult({
        data,
        extensions: { http: { status: markPublic(gateway.req, res, body) } },
        stringify: () => body,
      });
    },
  };
}

/** Sets the headers of a response that a shared cache may give to anyone. Returns 304 if the caller has it already. */
export function markPublic(req: IncomingMessage, res: ServerResponse, body: string): 200 | 304 {
  const etag = etagOf(body);
  for (const name of ['X-Request-Id', ...BUDGET_HEADERS]) res.removeHeader(name);
  res.setHeader('Cache-Control', 'public, max-age=300').setHeader('Vary', VARY).setHeader('ETag', etag);
  return holdsEtag(req, etag) ? 304 : 200;
}
