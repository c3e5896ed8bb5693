import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import { payerIdOf } from '../../cost-limit/index.ts';
import { type HttpExchange, sendRefusal } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';

/** For a free route. If the credential is bad, this charges for it, answers, and resolves with undefined. */
export async function identifyOrRefuse(
  { contextFor, meter }: Api,
  exchange: HttpExchange,
): Promise<GatewayClient | undefined> {
  const context = await contextFor(exchange);
  const { client } = context.gateway;
  if (!client.refusal) {
    meter.allowance.spendOnRequest(payerIdOf(client));
    return client;
  }
  const ticket = await meter.refuse(client, client.refusal, context);
  sendRefusal(exchange.res, ticket.refusal ?? client.refusal);
  return undefined;
}
