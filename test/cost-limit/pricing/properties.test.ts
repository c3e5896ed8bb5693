import fc from 'fast-check';
import { execute, getNamedType, getNullableType, isAbstractType, isCompositeType, isListType } from 'graphql';
import { beforeAll, expect, test } from 'vitest';
import { actualCost } from '../../../src/cost-limit/pricing/actual-cost.ts';
import { selectOperation } from '../../../src/cost-limit/pricing/operation.ts';
import { Pricer } from '../../../src/cost-limit/pricing/pricer.ts';
import { createSocialSchema } from '../../../src/social/app/schema.ts';
import { inventCommunity } from '../../../src/social/demo/community.ts';
import { saveCommunity } from '../../../src/social/demo/save.ts';
import { appForSuite } from '../../support/app.ts';
import { times } from '../../support/client.ts';
import { randomQueries } from '../../support/random-queries.ts';

const SEED = 20_261_225;
const schema = createSocialSchema();
const app = appForSuite();
let member;

beforeAll(async () => {
  await saveCommunity(app.db, inventCommunity('none', Date.now()));
  member = await app.member('moderator', { moderatorScopes: ['read', 'write'] });
  await member.data(
    `mutation { ${times(6, (n) => `f${n}: follow(userId: "usr_${n + 1}") { id }`).join(' ')}
      sendMessage(input: { userId: "usr_3", body: "Hello." }) { id }
      report(id: "pub_2100", reason: "Spam.") takeDown(id: "com_311", reason: "Spam.") }`,
  );
});

test('on the demo data, the actual cost is never above the requested', async () => {
  let refunds = 0;
  const property = fc.asyncProperty(
    randomQueries(schema, { abstract: true }),
    async ({ query, variables }) => {
      const { body, cost } = await member.query(query, variables);
      expect(body.errors).toBeUndefined();
      expect(cost.actualQueryCost).toBeLessThanOrEqual(cost.requestedQueryCost);
      expect(cost.charged).toBe(cost.actualQueryCost);
      if (cost.actualQueryCost < cost.requestedQueryCost) refunds++;
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 150 });
  expect(refunds).toBeGreaterThan(20);
});

test('the two are equal when every page is full and nothing is null or abstract', async () => {
  const pricer = new Pricer(schema);
  const full = schemaWithFullPages();
  const prices = new Set();
  const property = fc.asyncProperty(
    randomQueries(schema, { abstract: false }),
    async ({ query, variables }) => {
      const document = pricer.documents.parse(query);
      const price = pricer.price(selectOperation(schema, document, { variables }));
      const { data, errors } = await execute({ schema: full, document, variableValues: variables });
      expect(errors).toBeUndefined();
      expect(actualCost(price, data)).toBe(price.requested);
      prices.add(price.requested);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 300 });
  expect(prices.size).toBeGreaterThan(50);
});

/** CafeSocial's types, over a world in which everything exists and every list is long enough. */
function schemaWithFullPages() {
  const full = createSocialSchema();
  const leafOf = (type) => (type.name === 'DateTime' ? new Date(0) : (type.getValues?.()[0].value ?? 1));
  for (const type of Object.values(full.getTypeMap())) {
    if (!isCompositeType(type) || isAbstractType(type) || type.name.startsWith('__')) continue;
    for (const field of Object.values(type.getFields())) {
      const named = getNamedType(field.type);
      field.resolve = (parent, { first }) => {
        const value = isCompositeType(named) ? { size: first ?? 20 } : leafOf(named);
        return isListType(getNullableType(field.type)) ? times(parent?.size ?? 1, () => value) : value;
      };
    }
  }
  return full;
}
