import { OperationTypeNode } from 'graphql';
import { type ClaimKey, type CostLimitContext, useCostLimit } from '../cost-limit/index.ts';
import { parseKey } from '../idempotency/header.ts';
import { findDocument } from '../persisted/find-document.ts';
import { fieldLimitsOver } from '../platform/config/field-limits.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import type { Api } from './api.ts';
import { graphqlEndpoint, type ServerContext } from './graphql/endpoint.ts';
import { createAddressReader } from './http/address.ts';
import type { Route } from './http/exchange.ts';
import { type Caller, createIdentifier } from './identify.ts';
import { recordReceipt } from './receipts.ts';
import type { Services } from './services.ts';
import type { Stores } from './stores.ts';

export interface Setting {
  readonly policy: Policy;
  readonly stores: Stores;
  readonly services: Services;
  readonly log: Logger;
}

/** The API behind the meter. */
export function meteredRoute<User>(api: Api<User>, { policy, stores, services, log }: Setting): Route {
  const { mode, onStoreFailure, limits, pricing, introspection } = policy;
  const identify = createIdentifier({
    directory: services.directory,
    users: api.users,
    addressOf: createAddressReader(policy.trustedProxies, log),
    isOverloaded: () => services.eventLoop.isSaturated,
    log,
  });

  function idempotency(request: Request, { id, through, isAnonymous }: Caller<User>): ClaimKey | undefined {
    if (isAnonymous) return undefined;
    return async (quote) => {
      const header = request.headers.get('idempotency-key');
      const isMutation = quote.operation.definition.operation === OperationTypeNode.MUTATION;
      if (header === null || !isMutation || api.returnsSecret(quote.price.plan)) return undefined;
      return services.claims.claim(`${through?.id ?? ''} ${id}`, parseKey(header), quote);
    };
  }

  const meter = useCostLimit<Caller<User>, ServerContext>({
    store: stores.budgets,
    breaker: stores.redis?.breaker,
    mode,
    onStoreFailure,
    limits,
    pricing,
    introspection,
    fieldLimits: fieldLimitsOver(api.fieldLimits, policy.fieldLimits),
    identify: (_, { exchange }) => identify(exchange.req),
    findDocument: (params, { plan, through }) =>
      findDocument(services, params, {
        persistedOnly: plan.persistedOnly || Boolean(through?.plan.persistedOnly),
      }),
    idempotency,
    onReceipt: (receipt, { exchange }) => recordReceipt(services, receipt, exchange.logLine),
  });

  return graphqlEndpoint({
    schema: api.schema,
    plugins: [meter],
    context: ({ admission }: CostLimitContext<Caller<User>>) => api.context(admission),
    maxBodyBytes: limits.maxBodyBytes,
    log,
  });
}
