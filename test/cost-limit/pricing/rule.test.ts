import { buildSchema } from 'graphql';
import { describe, expect, test } from 'vitest';
import { actualCost } from '../../../src/cost-limit/pricing/actual-cost.ts';
import { selectOperation } from '../../../src/cost-limit/pricing/operation.ts';
import { Pricer } from '../../../src/cost-limit/pricing/pricer.ts';
import { DIRECTIVES } from '../../support/toy.ts';

const schema = buildSchema(`${DIRECTIVES}
  type Query {
    bean: Bean
    rare: Rare
    cheapRare: Rare @cost(weight: 2)
    rebate: Bean @cost(weight: -5)
    grade: Grade
    beans: [Bean]
    grid: [[Bean]] @listSize(assumedSize: 3)
    weighed: [Bean] @cost(weight: 4) @listSize(assumedSize: 3)
    window(first: Int, last: Int): [Bean] @listSize(slicingArguments: ["first", "last"])
    optional(first: Int): [Bean] @listSize(slicingArguments: ["first"], assumedSize: 7, requireOneSlicingArgument: false)
    paged(page: Page): [Bean] @listSize(slicingArguments: ["page.size"])
    byIds(ids: [ID]): [Bean] @listSize(slicingArguments: ["ids"])
    search(first: Int): Search @listSize(slicingArguments: ["first"], sizedFields: ["results { page }"])
    plain(limit: Int): [Bean]
    connection(last: Int): Connection
    filtered(where: Filter, any: [Filter], sort: String @cost(weight: 3), tags: [Filter] @cost(weight: 6)): Bean
    shelf: Shelf
    anything: Anything
  }
  type Bean { id: ID, name: String, twin: Bean }
  type Rare @cost(weight: 7) { id: ID }
  enum Grade @cost(weight: 3) { AA }
  input Page { size: Int }
  input Filter { name: String, exact: Boolean = true @cost(weight: 2), not: Filter }
  type Search { results: Results }
  type Results { page: [Bean], related: [Bean] }
  type Connection { nodes: [Bean], edges: [Bean] }
  interface Shelf { beans(first: Int = 2): [Bean] @listSize(slicingArguments: ["first"]), label: String }
  type Small implements Shelf { beans(first: Int = 2): [Bean], label: String }
  type Large implements Shelf { beans(first: Int = 50): [Bean], label: String @cost(weight: 9) }
  union Anything = Bean | Rare
`);

function price(query, { variables, ...options } = {}, on = schema) {
  const pricer = new Pricer(on, options);
  return pricer.price(selectOperation(on, pricer.documents.parse(query), { variables }));
}

describe('requested cost', () => {
  test.for([
    ["a type's weight", '{ rare { id } }', 7],
    ["a field's weight before its type's", '{ cheapRare { id } }', 2],
    ["an enum's weight", '{ grade }', 3],
    ['no field below 0', '{ rebate { id } rare { id } }', 7],
    ['a list that nothing sizes', '{ beans { id } }', 20],
    ['an assumed size', '{ weighed { twin { id } } }', 15],
    ['the largest slicing argument', '{ window(first: 3, last: 8) { id } }', 8],
    ['an assumed size when no slicing argument is given', '{ optional { id } }', 7],
    ['a dotted path into an input', '{ paged(page: { size: 6 }) { id } }', 7],
    ["a list argument's length", '{ byIds(ids: [1, 2, 3]) { id } }', 3],
    ['a single value for a list argument', '{ byIds(ids: 1) { id } }', 1],
    ['nested sized fields', '{ search(first: 5) { results { page { id } related { id } } } }', 27],
    ['limit on a list with no annotation', '{ plain(limit: 4) { id } }', 4],
    ['last on a connection with no annotation', '{ connection(last: 4) { nodes { id } edges { id } } }', 9],
    ["an input's given fields, without defaults", '{ filtered(where: { not: { name: "a" } }) { id } }', 3],
    ["an input field's weight", '{ filtered(where: { exact: true }) { id } }', 4],
    ["a list argument's items", '{ filtered(any: [{}, {}, {}]) { id } }', 4],
    ["an argument's weight", '{ filtered(sort: "a") { id } }', 4],
    ["a list argument's weight, once", '{ filtered(tags: [{}, {}]) { id } }', 9],
    ["an implementer's larger default page", '{ shelf { beans { id } } }', 51],
    ["an implementer's larger weight", '{ shelf { label } }', 10],
    ["a union's dearest type", '{ anything { ... on Bean { twin { id } } } }', 7],
  ])('%s', ([, query, requested]) => {
    expect(price(query).requested).toBe(requested);
  });

  test('an input costs the same written or as a variable', () => {
    const query = 'query ($where: Filter) { filtered(where: $where) { id } }';
    expect(price(query, { variables: { where: { not: { name: 'a' } } } }).requested).toBe(3);
  });

  test('a weight written as a string is read, and the total is rounded up', () => {
    const ibm = buildSchema(`directive @cost(weight: String!) on FIELD_DEFINITION
      type Query { a: Int @cost(weight: "2.5"), b: Int @cost(weight: "0.1") }`);
    expect(price('{ a b }', {}, ibm).requested).toBe(3);
  });

  test('a required slicing argument that is missing is refused', () => {
    expect(price('{ window { id } }').refusal.message).toBe(
      '"window" needs a page size. Give it "first" or "last".',
    );
  });

  test('a list argument may hold 1,000 items, whatever the largest page', () => {
    const query = 'query ($ids: [ID]) { byIds(ids: $ids) { id } }';
    const withIds = (count) =>
      price(query, { variables: { ids: Array(count).fill(1) }, limits: { maxPageSize: 10 } });
    expect(withIds(1000).requested).toBe(1000);
    expect(withIds(1000).refusal).toBeUndefined();
    expect(withIds(1001).refusal.message).toMatch('holds 1001 items, and may hold 1000');
  });

  test('an empty page above pages that overflow has a finite price', () => {
    const deep = buildSchema('type Query { page(first: Int): [Query] }');
    const nested = `${'page(first: 2000000000) { '.repeat(40)}__typename${' }'.repeat(40)}`;
    const options = { limits: { maxDepth: 50 } };
    expect(price(`{ page(first: 0) { ${nested} } }`, options, deep).requested).toBe(1);
    expect(price(`{ ${nested} }`, options, deep).requested).toBe(Number.MAX_SAFE_INTEGER);
  });
});

describe('pricing options', () => {
  test('replace weights, list sizes and the default size', () => {
    const pricing = {
      weights: { Rare: 1, 'Query.bean': 30 },
      listSizes: { 'Query.weighed': 10 },
      defaultListSize: 2,
    };
    expect(price('{ rare { id } bean { id } weighed { id } beans { id } }', { pricing }).requested).toBe(73);
  });

  test('name a coordinate that the schema lacks', () => {
    expect(() => new Pricer(schema, { pricing: { weights: { 'Query.been': 1 } } })).toThrow(
      'pricing.weights: the schema has no "Query.been".',
    );
  });
});

describe('actual cost', () => {
  test.for([
    ['a list counts its items', '{ beans { id } }', { beans: [{}, {}] }, 2],
    ['a list of lists counts them all', '{ grid { id } }', { grid: [[{}, {}], [{}]] }, 3],
    ['a null object counts 0', '{ rare { id } bean { twin { id } } }', { rare: {}, bean: { twin: null } }, 8],
    ['a null root field pays its weight', '{ rare { id } }', { rare: null }, 7],
    ['a null item pays its weight', '{ beans { twin { id } } }', { beans: [null, null] }, 2],
    ['an empty list pays its own @cost once', '{ weighed { id } }', { weighed: [] }, 4],
    ['arguments are paid whatever comes back', '{ filtered(sort: "a") { id } }', { filtered: null }, 4],
    ['__typename reveals a type', '{ anything { __typename } }', { anything: { __typename: 'Bean' } }, 1],
    ['keys reveal a type', '{ anything { ... on Bean { name } } }', { anything: { name: 'a' } }, 1],
    ['a hidden type is the dearest that fits', '{ shelf { label } }', { shelf: { label: 'a' } }, 10],
    ['an absent key is not inherited', '{ constructor: rare { id } bean { id } }', { bean: {} }, 1],
    ['such a key counts if it is there', '{ constructor: rare { id } }', { constructor: {} }, 7],
    ['introspection is not refunded', '{ __type(name: "No") { name } }', { __type: null }, 10],
  ])('%s', ([, query, data, actual]) => {
    expect(actualCost(price(query), data)).toBe(actual);
  });
});
