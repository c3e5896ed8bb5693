import { type CostLimitContext, createTariff, useCostLimit } from '../cost-limit/index.ts';
import { findDocument } from '../persisted/find-document.ts';
import { TrustedDocuments } from '../persisted/trusted.ts';
import type { Environment } from '../platform/config/environment.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import { Sessions } from '../social/accounts/sessions.ts';
import type { DemoAccount } from '../social/demo/account.ts';
import { exampleTabs } from '../social/demo/examples.ts';
import type { SocialContext } from '../social/graph/context.ts';
import { createSocialSchema } from '../social/schema.ts';
import { graphqlEndpoint, type ServerContext } from './graphql/endpoint.ts';
import { withGraphiQL } from './graphql/graphiql.ts';
import { healthRoutes } from './health.ts';
import { createAddressReader } from './http/address.ts';
import type { Routes } from './http/exchange.ts';
import { type Listener, listen } from './http/listener.ts';
import { createRouter } from './http/router.ts';
import { type Caller, identify } from './identify.ts';
import type { Stores } from './stores.ts';

export interface GatewayOptions {
  readonly environment: Environment;
  readonly policy: Policy;
  readonly stores: Stores;
  readonly demo: DemoAccount | undefined;
  readonly log: Logger;
}

export interface Gateway extends Listener {
  loadTrustedDocuments(): Promise<void>;
}

/** Serves CafeSocial behind the meter. */
export async function startGateway({
  environment,
  policy,
  stores,
  demo,
  log,
}: GatewayOptions): Promise<Gateway> {
  const { db } = stores;
  const schema = createSocialSchema();
  const sessions = new Sessions(db);
  const trusted = new TrustedDocuments(policy.persisted.manifests, log);
  const onStoreError = (error: unknown) => log.error({ err: error }, 'Redis failed');
  const addressOf = createAddressReader(policy.trustedProxies, log);
  const { plans, limits, pricing, introspection } = policy;

  const meter = useCostLimit<Caller, ServerContext>({
    store: stores.budgets,
    limits,
    pricing,
    introspection,
    identify: (_, { exchange }) => identify({ plans, addressOf, sessions, log }, exchange.req),
    findDocument: (params, { plan }) =>
      findDocument({ trusted, automatic: stores.documents, onStoreError }, params, plan),
    onReceipt({ client, operationName, cost, result }, { exchange }) {
      Object.assign(exchange.logged, {
        client: client.id,
        operationName: operationName?.slice(0, 100),
        requested: cost.requestedQueryCost,
        charged: cost.charged,
        code: result.errors?.[0]?.extensions.code,
      });
    },
  });

  function context({ admission }: CostLimitContext<Caller>): SocialContext {
    const { session } = admission.client;
    return { viewer: { db, id: session?.memberId ?? null }, session, accounts: { db, sessions }, admission };
  }

  const api = graphqlEndpoint({ schema, plugins: [meter], context, maxBodyBytes: limits.maxBodyBytes, log });
  const graphql = policy.graphiql
    ? withGraphiQL({ title: 'CafeSocial', defaultTabs: exampleTabs(demo) }, api)
    : api;
  const routes: Routes = { '/graphql': graphql, '/v1/graphql': graphql, ...healthRoutes(stores) };

  const loadTrustedDocuments = () => trusted.load(createTariff(schema, policy).read);
  await loadTrustedDocuments();
  const router = createRouter(routes, { corsOrigins: policy.corsOrigins, log });
  return { ...(await listen(router, environment.host, environment.port)), loadTrustedDocuments };
}
