import { type GraphQLSchema, OperationTypeNode } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { LRUCache } from 'lru-cache';
import type { CostLimitContext, QueryPlan, Quote } from '../../../cost-limit/index.ts';
import { LocalRateLimiter } from '../../../utils/local-rate-limiter.ts';
import { type Compiled, compile } from './compile.ts';

const USES_BEFORE_COMPILING = 5;
const MAX_COMPILED_FIELDS = 500;
const CACHE_BYTES = 32 * 1024 * 1024;
const BYTES_PER_FIELD = 8000;
/** In milliseconds: a twentieth of this process, for all clients together. */
const COMPILE_TIME = { capacity: 500, refillPerSecond: 50 };

/**
 * Compiles a query with graphql-jit once it has been sent a few times. List it before plugins that wrap the executor.
 * The price's plan is the cache key: requests share one only if they have the same operation, sizes and conditions.
 */
export function useJit(): Plugin<Partial<CostLimitContext>> {
  const uses = new WeakMap<QueryPlan, number>();
  const cache = new LRUCache<QueryPlan, Compiled>({ maxSize: CACHE_BYTES });
  const compileTime = new LocalRateLimiter(COMPILE_TIME);

  function compileIfWorthIt(schema: GraphQLSchema, quote: Quote): Compiled | undefined {
    const { plan } = quote.price;
    const isQuery = quote.operation.definition.operation === OperationTypeNode.QUERY;
    if (!isQuery || plan.expandedFields > MAX_COMPILED_FIELDS) return undefined;
    const count = (uses.get(plan) ?? 0) + 1;
    uses.set(plan, count);
    if (count < USES_BEFORE_COMPILING || compileTime.waitFor('') > 0) return undefined;

    const startedAt = performance.now();
    const compiled = compile(schema, quote) ?? (() => undefined);
    compileTime.spend('', performance.now() - startedAt);
    uses.delete(plan);
    // The compiled query holds its document, in which a character can be a whole token.
    const characters = quote.document.loc?.source.body.length ?? 0;
    cache.set(plan, compiled, { size: BYTES_PER_FIELD * (1 + plan.expandedFields) + 100 * characters });
    return compiled;
  }

  return {
    onExecute({ args: { schema, variableValues }, context, executeFn, setExecuteFn }) {
      const quote = context.costLimit?.quote;
      const compiled = quote && (cache.get(quote.price.plan) ?? compileIfWorthIt(schema, quote));
      if (!compiled) return;
      setExecuteFn((args) => {
        // Another plugin may have changed the operation since it was priced.
        const isAsPriced =
          args.document === quote.document && args.variableValues === variableValues && !args.rootValue;
        return (
          (isAsPriced && compiled(quote.operation.writtenVariables, args.contextValue)) || executeFn(args)
        );
      });
    },
  };
}
