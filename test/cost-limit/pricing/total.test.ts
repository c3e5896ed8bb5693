import { buildSchema } from 'graphql';
import { createComplexityRule } from 'graphql-query-complexity';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMeter } from '../../../src/cost-limit/index.ts';
import { times } from '../../support/client.ts';

const schema = buildSchema(`
  type Query { cup(id: ID!): Cup, cups(first: Int): [Cup] }
  type Cup { id: ID, next: Cup }`);

/** Counts the selections that the library sums, and raises each sum by `excess`. */
function watchLibrary() {
  const library = { sums: 0, excess: 0 };
  const counter = createComplexityRule({ maximumComplexity: 1 })({ getSchema: () => schema });
  const { nodeComplexity } = counter;
  const spy = vi.spyOn(Object.getPrototypeOf(counter), 'nodeComplexity');
  spy.mockImplementation(function (node, type) {
    if (node.selectionSet) library.sums++;
    return nodeComplexity.call(this, node, type) + library.excess;
  });
  onTestFinished(() => spy.mockRestore());
  return library;
}

test('graphql-query-complexity totals every selection, with no estimators given', () => {
  const library = watchLibrary();
  const priceOf = () => createMeter({ schema }).price({ query: '{ cups(first: 3) { id } }' });
  expect(priceOf().requestedQueryCost).toBe(3);
  library.excess = 100;
  expect(priceOf().requestedQueryCost).toBe(3 * (1 + 100) + 100);
});

test('it is not asked about a known request', () => {
  const library = watchLibrary();
  const meter = createMeter({ schema });
  const query = 'query ($id: ID!) { cup(id: $id) { id } }';
  meter.price({ query, variables: { id: 'a' } });
  expect(library.sums).toBe(2);
  meter.price({ query, variables: { id: 'b' } });
  expect(library.sums).toBe(2);
});

test.for([[[]], [[() => undefined]]])('fragments that multiply are not written out', ([estimators]) => {
  const library = watchLibrary();
  const fragments = times(
    10,
    (n) => `fragment F${n} on Cup { a: next { ...F${n + 1} } b: next { ...F${n + 1} } }`,
  );
  const query = `{ cup(id: 1) { ...F0 } } ${fragments.join(' ')} fragment F10 on Cup { id }`;
  expect(createMeter({ schema, pricing: { estimators } }).price({ query }).requestedQueryCost).toBe(2047);
  expect(library.sums).toBe(22);
});

test('our rule prices a request whose other arguments could not be coerced', () => {
  const query = 'query ($id: ID!) { cup(id: $id) { next { id } } }';
  const request = { query, variables: { id: { table: 'cups', row: 1 } }, variablesAreCoerced: true };
  expect(createMeter({ schema }).price(request).requestedQueryCost).toBe(2);
});
