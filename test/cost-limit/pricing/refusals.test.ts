import { buildSchema } from 'graphql';
import { expect, test } from 'vitest';
import { createMeter } from '../../../src/cost-limit/index.ts';
import { selectOperation } from '../../../src/cost-limit/pricing/operation.ts';
import { Pricer } from '../../../src/cost-limit/pricing/pricer.ts';
import { stillPlan } from '../../support/app.ts';
import { times } from '../../support/client.ts';
import { DIRECTIVES } from '../../support/toy.ts';

const schema = buildSchema(`${DIRECTIVES}
  scalar Big
  type Cup { id: ID, next: Cup }
  type Query {
    cup: Cup
    cups(first: Int, last: Int): [Cup]
    shelf(first: Int = 7): [Cup]
    all(first: Int = -1): [Cup]
    names(first: Big): [String]
    sized(first: Int): [Cup] @listSize(slicingArguments: ["first"], assumedSize: 9)
    byIds(ids: [ID]): [Cup] @listSize(slicingArguments: ["ids"])
  }`);
const limits = { maxDepth: 3, maxPageSize: 50 };
const client = { id: 'ana', plan: stillPlan(10_000) };
const nested = (depth) => `cup { ${'next { '.repeat(depth - 2)}id${' }'.repeat(depth - 2)} }`;
const SIZE = 'INVALID_PAGE_SIZE';

function priceOf(query, pricer = new Pricer(schema, { limits })) {
  return pricer.cachedPrice(selectOperation(schema, pricer.documents.parse(query), {}));
}

test.for([
  ['too deep', `{ ${nested(4)} }`, 3, 'MAX_DEPTH_EXCEEDED', 'is 4 fields deep'],
  ['a missing size', '{ sized { id } }', 9, SIZE, 'needs a page size'],
  ['a size over the limit', '{ cups(first: 51) { id } }', 51, SIZE, 'may be at most 50'],
  ['a negative size', '{ cups(first: -1) { id } }', 20, SIZE, 'cannot be negative'],
  ['a negative size with a default', '{ shelf(first: -1) { id } }', 7, SIZE, 'cannot be negative'],
  ['a negative default', '{ all { id } }', 20, SIZE, 'cannot be negative'],
  ['a negative size that is required', '{ sized(first: -1) { id } }', 9, SIZE, 'cannot be negative'],
  ['a negative size beside another', '{ cups(first: -1, last: 4) { id } }', 4, SIZE, 'cannot be negative'],
  ['an infinite size of free items', '{ names(first: 1e999) }', 1, SIZE, 'may be at most 50'],
  ['a long list', `{ byIds(ids: [${times(1001, (n) => n)}]) { id } }`, 1001, SIZE, 'holds 1001 items'],
  ['all at once', `{ ${nested(4)} sized { id } cups(first: 51) { id } }`, 63, SIZE, 'needs a page size'],
])('%s has a cached price, and one verdict in both modes', async ([, query, requested, code, problem]) => {
  const refusal = { code, message: expect.stringContaining(problem) };
  const pricer = new Pricer(schema, { limits });
  expect(priceOf(query, pricer)).toMatchObject({ requested, refusal });
  expect(priceOf(query, pricer)).toBe(priceOf(query, pricer));

  for (const mode of ['enforce', 'observe']) {
    const receipts = [];
    const meter = createMeter({ schema, limits, mode, onReceipt: (receipt) => receipts.push(receipt) });
    expect(() => meter.price({ query })).toThrow(problem);
    const ticket = await meter.admit({ query, client });
    if (!ticket.refusal) ticket.settle({ data: {} });
    expect(receipts).toMatchObject([{ refusal: { code, enforced: mode === 'enforce' } }]);
  }
});

test('a negative size that counts as more than the limit is priced as it counts', () => {
  const pricer = new Pricer(schema, { limits, pricing: { unboundedSize: 80 } });
  expect(priceOf('{ all { id } }', pricer)).toMatchObject({ requested: 80, refusal: { code: SIZE } });
});

test('a size out of bounds is told apart from a missing one', () => {
  expect(priceOf('{ sized { id } }').sizeOutOfBounds).toBeUndefined();
  expect(priceOf('{ sized { id } cups(first: 51) { id } }').sizeOutOfBounds.message).toMatch('at most 50');
});

test('observe mode runs 250 levels, and refuses more', async () => {
  const meter = createMeter({ schema, limits, mode: 'observe' });
  const admit = (depth) => meter.admit({ query: `{ ${nested(depth)} }`, client, costMode: 'explain' });
  const cup = times(248, () => 'next').reduce((inner, key) => ({ [key]: inner }), { id: 1 });
  expect((await admit(250)).settle({ data: { cup } })).toMatchObject({ actualQueryCost: 249 });
  expect((await admit(251)).refusal.code).toBe('DOCUMENT_TOO_LARGE');
});
