import type { Budget } from '../../../cost-limit/index.ts';
import type { Builder } from './builder.ts';

export function addRateLimit(builder: Builder): void {
  const rateLimit = builder.objectRef<Budget & { cost: number }>('RateLimit').implement({
    description: "The caller's budget once this request's price is reserved, before any refund.",
    fields: (t) => ({
      cost: t.exposeInt('cost', { description: "This request's requested cost, in points." }),
      limit: t.exposeInt('capacity', { description: 'The points that the bucket holds when full.' }),
      remaining: t.exposeInt('available', { description: 'The points that it holds now.' }),
      restoreRate: t.exposeFloat('refillPerSecond', { description: 'The points that it gains each second.' }),
      resetAt: t.field({
        type: 'DateTime',
        description: 'When it will be full.',
        resolve: ({ fullAt }) => new Date(fullAt),
      }),
    }),
  });

  builder.queryField('rateLimit', (t) =>
    t.field({
      type: rateLimit,
      description: "The caller's budget.",
      directives: { cost: { weight: 0 } },
      resolve: (_, __, { costLimit: { cost, budget } }) => {
        if (!budget) throw new Error('A request that was admitted has a budget.');
        return { ...budget, cost: cost.requestedQueryCost ?? 0 };
      },
    }),
  );
}
