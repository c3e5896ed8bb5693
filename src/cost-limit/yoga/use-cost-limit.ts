import type { Plugin } from 'graphql-yoga';
import { networkOf, plainAddress } from '../address.ts';
import { memoryStore } from '../budget/memory-store.ts';
import { assertValidPayer, type Client, type Plan } from '../client.ts';
import { assertValidOptions } from './check-options.ts';
import type { CostLimitOptions } from './options.ts';
import { useMeter } from './plugin.ts';
import { nodeRequestIn } from './transport.ts';

const ANONYMOUS_PLAN: Plan = { capacity: 1200, refillPerSecond: 20, maxQueryCost: 500, maxInFlight: 20 };

/** Prices each request to a Yoga server, and charges it to its client's budget. */
export function useCostLimit<ServerContext extends object = object>(
  options: CostLimitOptions<ServerContext> = {},
): Plugin<object, ServerContext> {
  assertValidOptions(options);
  const { store = memoryStore(), identify, anonymousPlan = ANONYMOUS_PLAN } = options;
  assertValidPayer({ id: 'anonymous', plan: anonymousPlan });

  /** Express and Fastify put in `ip` the address that their trusted proxies report. */
  function byAddress(serverContext: object): Client {
    const { ip, socket } = nodeRequestIn(serverContext);
    const address = plainAddress(ip ?? socket?.remoteAddress ?? '') ?? 'unknown';
    return { id: `ip:${networkOf(address)}`, plan: anonymousPlan };
  }

  return useMeter<Client, ServerContext>({
    ...options,
    store,
    identify: async (request, serverContext) =>
      (await identify?.(request, serverContext)) ?? byAddress(serverContext),
  });
}
