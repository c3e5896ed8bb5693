import { OperationTypeNode } from 'graphql';
import { mapAsyncIterator } from 'graphql-yoga';
import { type ClaimKey, isStream, useMeter } from '../cost-limit/index.ts';
import { parseKey } from '../idempotency/header.ts';
import { findDocument } from '../persisted/find-document.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import { type Api, tariffOptionsOf } from './api.ts';
import { graphqlEndpoint, type ServerContext } from './graphql/endpoint.ts';
import { withMaskedErrors } from './graphql/masking.ts';
import type { Route } from './http/exchange.ts';
import type { Caller, Identify } from './identify.ts';
import { recordReceipt } from './receipts.ts';
import type { Services } from './services.ts';
import type { Stores } from './stores.ts';

/** What the routes of a gateway are made from. */
export interface Setting<User> {
  readonly identify: Identify<User>;
  readonly policy: Policy;
  readonly stores: Stores;
  readonly services: Services;
  readonly log: Logger;
}

/** The API behind the meter. */
export function meteredRoute<User>(
  api: Api<User>,
  { identify, policy, stores, services, log }: Setting<User>,
): Route {
  const { mode, onStoreFailure, limits } = policy;

  function idempotency(request: Request, { id, through, isAnonymous }: Caller<User>): ClaimKey | undefined {
    if (isAnonymous || !api.mayStoreResult) return undefined;
    return async (quote) => {
      const header = request.headers.get('idempotency-key');
      const isMutation = quote.operation.definition.operation === OperationTypeNode.MUTATION;
      if (header === null || !isMutation || !api.mayStoreResult?.(quote.price.plan)) return undefined;
      return services.claims.claim(`${through?.id ?? ''} ${id}`, parseKey(header), quote);
    };
  }

  const meter = useMeter<Caller<User>, ServerContext>({
    store: stores.budgets,
    breaker: stores.redis?.breaker,
    mode,
    onStoreFailure,
    ...tariffOptionsOf(api, policy),
    schema: api.schema,
    assertAllowed: api.assertServes,
    identify: (_, { exchange }) => identify(exchange.req),
    findDocument: (params, { plan, through }) =>
      findDocument(services, params, {
        persistedOnly: plan.persistedOnly || Boolean(through?.plan.persistedOnly),
      }),
    idempotency,
    async execute(admission, { exchange }) {
      const result = await api.execute(admission, exchange);
      return isStream(result) ? mapAsyncIterator(result, withMaskedErrors) : withMaskedErrors(result);
    },
    onReceipt: (receipt, { exchange }) => recordReceipt(services, receipt, exchange.logLine),
  });

  return graphqlEndpoint({
    serves: { plugins: [meter] },
    maxBodyBytes: limits.maxBodyBytes,
    log,
  });
}
