import { expect, test } from 'vitest';
import { appForSuite } from '../../support/app.ts';
import cases from './prices.json' with { type: 'json' };

const app = appForSuite();

test.for(cases)('$name', async ({ query, variables, operationName, requested, error }) => {
  const { cost, code } = await app.anonymous.post(
    { query, variables, operationName },
    { 'GraphQL-Cost': 'estimate' },
  );
  expect({ requested: cost.requestedQueryCost, error: code }).toEqual({
    requested: requested ?? null,
    error,
  });
});
