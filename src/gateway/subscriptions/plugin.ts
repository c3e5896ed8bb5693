import type { IncomingMessage } from 'node:http';
import { OperationTypeNode } from 'graphql';
import type { Plugin, YogaInitialContext } from 'graphql-yoga';
import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import type { CostLimitHooks } from '../../cost-limit/index.ts';
import { acceptedBy } from '../../utils/accept.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import type { GatewayContext } from '../context.ts';
import { badRequest } from '../graphql/params.ts';
import type { OpenStreams } from './open-streams.ts';

/** Refuses a subscription that cannot be sent, and keeps track of those that are open. */
export function useSubscriptions(
  streams: OpenStreams,
  identify: (req: IncomingMessage) => Promise<GatewayClient>,
  areServed: boolean,
): Plugin<GatewayContext> & CostLimitHooks<YogaInitialContext> {
  return {
    onQuote({ quote, context: { request } }) {
      if (quote.operation.definition.operation !== OperationTypeNode.SUBSCRIPTION) return undefined;
      if (!areServed) throw badRequest('This gateway does not serve subscriptions.');
      if (quote.price.plan.fields.length === 0)
        throw badRequest('A subscription cannot skip its only field.');
      if (acceptedBy(request.headers.get('accept')).events > 0) return undefined;
      throw badRequest('Send a subscription with "Accept: text/event-stream", or over a WebSocket.');
    },

    onSubscribe: ({ context: { gateway } }) => ({
      onSubscribeResult({ result, setResult }) {
        if (isAsyncIterable(result))
          setResult(streams.add(result, async () => (await identify(gateway.req)).refusal));
      },
    }),
  };
}
