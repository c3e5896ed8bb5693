import type { GatewayRequest } from '../../gateway/context.ts';
import { createEndpoint } from '../../gateway/graphql/endpoint.ts';
import type { Services } from '../../gateway/services.ts';
import { free, type Route, type Routes, sendError } from '../../http/exchange.ts';
import { isSameSecret } from '../../platform/secrets.ts';
import { bearerOf } from '../clients/identify.ts';
import type { AdminContext } from './builder.ts';

/** The routes for operators. */
export function adminRoutes(
  services: Services,
  currentSchema: AdminContext['currentSchema'],
  adminToken: string | undefined,
  webhookEvents: readonly string[] = [],
): Routes {
  const { registry } = services.metrics;
  const { metricsToken } = services.environment;
  let api: Promise<Route> | undefined;
  return {
    '/admin/graphql': behind({ ADMIN_TOKEN: adminToken }, async (exchange) => {
      api ??= adminApi(services, currentSchema, webhookEvents);
      await (await api)(exchange);
    }),
    '/metrics': behind({ METRICS_TOKEN: metricsToken, ADMIN_TOKEN: adminToken }, async ({ res }) => {
      const body = await registry.metrics();
      res.setHeader('Content-Type', registry.contentType).end(body);
    }),
  };
}

/** It is built at its first use, so that the gateway starts sooner. */
async function adminApi(
  services: Services,
  currentSchema: AdminContext['currentSchema'],
  webhookEvents: readonly string[],
): Promise<Route> {
  const { createAdminSchema } = await import('./schema.ts');
  const { serveHttp } = createEndpoint<{ gateway: GatewayRequest }>(services, {
    schema: createAdminSchema(webhookEvents),
    context: ({ gateway: { requestId } }): AdminContext => ({
      ...services,
      currentSchema,
      log: services.log.child({ requestId }),
    }),
  });
  return (exchange) => serveHttp(exchange, { gateway: exchange });
}

function behind(tokenByVariable: Record<string, string | undefined>, route: Route): Route {
  const variables = Object.keys(tokenByVariable).join(' or ');
  const tokens = Object.values(tokenByVariable).filter((token) => token !== undefined);
  const refuse = free(({ res }) => {
    if (tokens.length === 0)
      return sendError(res, 404, 'NOT_FOUND', `This route is off until ${variables} is set.`);
    const advice = `Send the gateway's ${variables} as "Authorization: Bearer <token>".`;
    return sendError(res.setHeader('WWW-Authenticate', 'Bearer'), 401, 'INVALID_CREDENTIAL', advice);
  });
  return (exchange) =>
    (tokens.some((token) => isSameSecret(bearerOf(exchange.req) ?? '', token)) ? route : refuse)(exchange);
}
