import type { GraphQLSchema } from 'graphql';
import { runsTrustedOnly } from '../../control-plane/clients/identify.ts';
import { fromPolicy } from '../../control-plane/policy/from-policy.ts';
import { fieldWeights } from '../../cost-limit/index.ts';
import { Asset } from '../../http/asset.ts';
import { onlyGet, type Route, sendError } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';
import type { Services } from '../services.ts';
import { identifyOrRefuse } from './respond.ts';

/** The meter has reported any price for a field that the schema lacks. */
const alreadyLogged = () => {};

/** Serves each field's weight, which introspection does not carry, to clients that may introspect. */
export function weightsRoute(api: Api, services: Services): Route {
  const cache = fromPolicy(services, () => new WeakMap<GraphQLSchema, Asset>());

  return onlyGet(async (exchange) => {
    const client = await identifyOrRefuse(api, exchange);
    if (!client) return undefined;
    if (runsTrustedOnly(client) || !(await api.isSchemaPublic()))
      return sendError(
        exchange.res,
        403,
        'FORBIDDEN',
        'Weights are shown only to clients that may introspect.',
      );

    const [schema, bySchema] = [api.currentSchema(), cache()];
    const { pricing } = services.policy;
    const weights =
      bySchema.get(schema) ??
      new Asset('weights.json', () => JSON.stringify(fieldWeights(schema, pricing, alreadyLogged)));
    bySchema.set(schema, weights);
    return weights.send(exchange);
  });
}
