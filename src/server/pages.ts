import type { Api } from './api.ts';
import { withGraphiQL } from './graphql/graphiql.ts';
import type { Route, Routes } from './http/exchange.ts';
import type { Setting } from './metered-route.ts';

export interface PageSetting<User> extends Setting<User> {
  readonly adminToken: string | undefined;
}

/** The GraphQL route under its two paths, with the pages that go with it. */
export function withPages<User>(metered: Route, api: Api<User>, { policy }: PageSetting<User>): Routes {
  const graphql = policy.graphiql ? withGraphiQL(api.graphiql, metered) : metered;
  return { '/graphql': graphql, '/v1/graphql': graphql };
}
