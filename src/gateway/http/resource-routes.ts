import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import { httpError, rejected } from '../../cost-limit/index.ts';
import type { Route, Routes } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';
import { onePointRoute } from './one-point-route.ts';
import { markPublic } from './public-caching.ts';

/** Returns what anyone may see of the thing with an id, or nothing for a 404. `client` is who pays. */
export type Resource = (
  id: string,
  client: GatewayClient,
) => Promise<Record<string, unknown> | null | undefined>;

export function resourceRoutes(resources: Readonly<Record<string, Resource>>, api: Api): Routes {
  return Object.fromEntries(
    Object.entries(resources).map(([path, read]) => [path, resourceRoute(read, api)]),
  );
}

function resourceRoute(read: Resource, api: Api): Route {
  return onePointRoute(api, async ({ req, res, pathId }, client) => {
    const data = await read(pathId, client);
    if (!data) throw httpError(rejected('NOT_FOUND', 'Nothing has this id.'));
    const body = JSON.stringify(data);
    res.statusCode = markPublic(req, res, body);
    res.setHeader('Content-Type', 'application/json; charset=utf-8').end(body);
  });
}
