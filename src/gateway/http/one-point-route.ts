import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import { refusalOf } from '../../cost-limit/index.ts';
import { type HttpExchange, onlyGet, type Route, sendRefusal } from '../../http/exchange.ts';
import { logMaskedErrors, maskError } from '../../http/masking.ts';
import type { Api } from '../graphql/api.ts';

/** A GET route that costs 1 point. `answer` ends the response, or throws the error to answer with. */
export function onePointRoute(
  { contextFor, meter }: Api,
  answer: (exchange: HttpExchange, client: GatewayClient) => Promise<void>,
): Route {
  return onlyGet(async (exchange) => {
    const { res, log } = exchange;
    const context = await contextFor(exchange);
    const ticket = await meter.admitUnpriced(context.gateway.client, context);
    if (ticket.refusal) return sendRefusal(res, ticket.refusal, ticket);
    try {
      await answer(exchange, context.gateway.client);
      ticket.settle({ data: {} });
    } catch (error) {
      const errors = [maskError(error)];
      const refusal = refusalOf(errors);
      logMaskedErrors({ errors }, log);
      ticket.settle({ errors }, { refusal: refusal.kind === 'unavailable' ? refusal : undefined });
      sendRefusal(res, refusal, ticket, refusal.code === 'NOT_FOUND' ? 404 : 500);
    }
  });
}
