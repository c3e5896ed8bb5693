import type { GraphiQLOptions } from 'graphql-yoga';
import { assetRoutes } from '../../http/asset.ts';
import type { Route, Routes } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';
import type { Services } from '../services.ts';
import { GRAPHIQL_ASSETS, withGraphiQL } from './graphiql.ts';
import { weightsRoute } from './weights.ts';

/** The GraphQL route under its two paths, and what GraphiQL needs. */
export function graphqlRoutes(
  api: Api,
  services: Services,
  options: GraphiQLOptions = { title: 'GraphiQL' },
): Routes {
  const { policy } = services;
  const metered: Route = async (exchange) =>
    api.endpoint.serveHttp(exchange, await api.contextFor(exchange, true));
  const graphql = policy.graphiql ? withGraphiQL(options, metered) : metered;
  return {
    '/graphql': graphql,
    '/v1/graphql': graphql,
    ...(policy.graphiql && {
      '/graphql/weights': weightsRoute(api, services),
      ...assetRoutes(GRAPHIQL_ASSETS),
    }),
  };
}
