import { type ExecutionResult, OperationTypeNode } from 'graphql';
import type { Client } from './client.ts';
import { actualCost } from './pricing/actual-cost.ts';
import type { Price } from './pricing/price.ts';
import { finalCharge } from './settlement.ts';
import type { Quote } from './steps.ts';
import { type ResultStream, relayStream, type StreamRules } from './stream.ts';
import type { Tab } from './tab.ts';

interface OpenedStream<C extends Client> extends Pick<StreamRules, 'signal' | 'onEnd'> {
  readonly tab: Tab<C>;
  readonly quote: Quote;
}

/** A stream has paid its requested cost to open. A subscription then pays for each event. */
export function meterStream<C extends Client>(
  source: AsyncIterable<ExecutionResult>,
  { tab, quote: { operation, price }, signal, onEnd }: OpenedStream<C>,
): ResultStream {
  const { extensions } = tab.close({});
  const pass: StreamRules['pass'] =
    operation.definition.operation === OperationTypeNode.SUBSCRIPTION
      ? (event) => chargeEvent(tab.reopened(), price, event)
      : async (part) => ({ result: { ...part, extensions: { ...part.extensions, cost: extensions?.cost } } });
  return relayStream(source, { extensions, signal, pass, onEnd });
}

async function chargeEvent<C extends Client>(tab: Tab<C>, price: Price, event: ExecutionResult) {
  const actual = actualCost(price, event.data);
  try {
    await tab.account.reserve(finalCharge({ requested: price.requested, actual }, event, false), []);
    tab.known.actual = actual;
    return { result: withoutHeaders(tab.close(event)) };
  } catch (error) {
    return { result: withoutHeaders(await tab.closeRefused(error)), isLast: true };
  }
}

/** They have been sent by now, and a socket would send them as data. */
function withoutHeaders({ extensions: { http: _, ...extensions } = {}, ...result }: ExecutionResult) {
  return { ...result, extensions };
}
