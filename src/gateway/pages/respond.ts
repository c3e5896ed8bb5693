import type { ServerResponse } from 'node:http';
import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import { payerIdOf } from '../../cost-limit/index.ts';
import { type HttpExchange, sendRefusal } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';

/** `allowed` is what the page's content security policy lets it do. It may do nothing else. */
export function sendPage(
  res: ServerResponse,
  html: string,
  allowed: readonly string[],
  type = 'text/html',
): void {
  const policy = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"];
  res.setHeader('Content-Type', `${type}; charset=utf-8`);
  res.setHeader('Content-Security-Policy', [...policy, ...allowed].join('; '));
  res.setHeader('Referrer-Policy', 'no-referrer');
  res.setHeader('X-Frame-Options', 'DENY');
  res.end(html);
}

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
