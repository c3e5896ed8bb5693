import { type ExecutionResult, GraphQLError } from 'graphql';
import type { Client } from '../../client.ts';
import type { Quote, QuoteDecision } from '../../options.ts';
import { refusalOf } from '../http.ts';

interface Asked<Context> {
  readonly quote: Quote;
  readonly client: Client;
  readonly context: Context;
}

/** A hook that `useCostLimit` calls on the server's other plugins. */
export interface CostLimitHooks<Context = object> {
  /**
   * Called between pricing and charging. Return a result to answer with it for 1 point, as a replay does,
   * or throw a `GraphQLError` to refuse the request.
   */
  onQuote?(payload: Asked<Context>): Promise<ExecutionResult | undefined> | undefined;
}

/** Asks each plugin in turn. It returns a promise only if one of them does. */
export function askPlugins<Context>(
  plugins: readonly CostLimitHooks<Context>[],
  payload: Asked<Context>,
): QuoteDecision | Promise<QuoteDecision | undefined> | undefined {
  try {
    for (const [at, plugin] of plugins.entries()) {
      const asked = plugin.onQuote?.(payload);
      const decide = (answer?: ExecutionResult) =>
        answer ? { answer } : askPlugins(plugins.slice(at + 1), payload);
      if (asked) return Promise.resolve(asked).then(decide, refusedBy);
    }
    return undefined;
  } catch (error) {
    return refusedBy(error);
  }
}

function refusedBy(error: unknown): QuoteDecision {
  if (!(error instanceof GraphQLError)) throw error;
  return { refusal: refusalOf([error]) };
}
