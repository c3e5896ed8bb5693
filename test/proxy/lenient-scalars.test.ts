import {
  buildSchema,
  getIntrospectionQuery,
  graphqlSync,
  introspectionFromSchema,
  parse,
  specifiedRules,
  validate,
} from 'graphql';
import { describe, expect, test } from 'vitest';
import { createMeter } from '../../src/cost-limit/index.ts';
import { upstreamSchema } from '../../src/proxy/upstream-schema.ts';
import { stillPlan } from '../support/app.ts';

const SDL = `
  directive @defer(if: Boolean = true) on INLINE_FRAGMENT
  directive @stream(initialCount: Int) on FIELD
  directive @inaccessible on ENUM_VALUE | INPUT_FIELD_DEFINITION
  enum Genre { POEM, SECRET @inaccessible }
  input Page { limit: Int }
  input Where { isbn: Int, title: String, inStock: Boolean, genre: Genre, any: [Where!], margin: Int @inaccessible }
  interface Sold { price(times: Int): Int }
  type Book implements Sold { price(times: Int): Int, sequel: Book }
  type Query {
    book(isbn: Int, isbns: [Int!], id: ID, weight: Float, title: String, inStock: Boolean, where: Where): Book
    books(first: Int = 5, pagination: Page): [Book]
  }`;
const INVALID = 'GRAPHQL_VALIDATION_FAILED';
const client = { id: 'ana', plan: stillPlan(1000) };

/** The code that a request is refused with, or its price. */
async function verdictOf(schema, query, variables) {
  const document = parse(query);
  if (validate(schema, document, specifiedRules).length > 0) return INVALID;
  const ticket = await createMeter({ schema }).admit({ document, assumeValid: true, variables, client });
  return ticket.refusal?.code ?? ticket.cost.requestedQueryCost;
}

const book = (argument, type) => `query ($v: ${type}) { book(${argument}: $v) { price } }`;
const BOOKS = 'query ($v: Int) { books(first: $v) { price } }';
const conditional = (name) => `query ($v: Boolean!) { book { ... @${name}(if: $v) { sequel { price } } } }`;

const LEFT_TO_THE_UPSTREAM = [
  ['{ book(isbn: 9780141439518) { price(times: 4294967296) } }', undefined, 1],
  ['{ book(where: { isbn: 9780141439518 }, weight: "1.5", id: 1.5) { price } }', undefined, 2],
  ['{ books @stream(initialCount: 4294967296) { price } }', undefined, 5],
  ['query ($v: Int = 9780141439518) { book(isbn: $v) { price } }', undefined, 1],
  [book('isbn', 'Int!'), 9_780_141_439_518, 1],
  [book('isbn', 'Int'), '12', 1],
  [book('isbns', '[Int!]'), [1, 2 ** 40], 1],
  [book('weight', 'Float'), '1.5', 1],
  [book('id', 'ID'), 1.5, 1],
  [book('title', 'String'), 1984, 1],
  [book('inStock', 'Boolean'), 'true', 1],
  [book('where', 'Where'), { any: [{ isbn: 2 ** 40, title: 1984, inStock: 1 }] }, 3],
  [BOOKS, '300', 300],
];

describe.for([
  ['SDL', SDL],
  [
    'an introspection',
    JSON.stringify(
      introspectionFromSchema(buildSchema(SDL.replace(/, (SECRET|margin: Int) @inaccessible/g, ''))),
    ),
  ],
])('with a schema from %s', ([, text]) => {
  const schema = upstreamSchema(text, 'shop');

  test.for(LEFT_TO_THE_UPSTREAM)('%s with %j is priced', async ([query, v, price]) => {
    expect(await verdictOf(schema, query, { v })).toBe(price);
  });

  test.for([
    [BOOKS, 2 ** 32 + 1, 'MAX_COST_EXCEEDED'],
    [BOOKS, Number.POSITIVE_INFINITY, 'MAX_COST_EXCEEDED'],
    ['{ books(first: 4294967297) { price } }', undefined, 'MAX_COST_EXCEEDED'],
    ...['all', '', ' ', '1_000', '0x10', '-1', true, false].map((v) => [BOOKS, v, 'INVALID_PAGE_SIZE']),
    ['{ books(first: "all") { price } }', undefined, 'INVALID_PAGE_SIZE'],
    ['query ($v: Page) { books(pagination: $v) { price } }', { limit: 'all' }, 'INVALID_PAGE_SIZE'],
    [BOOKS, [900], INVALID],
    ...['skip', 'include', 'defer'].flatMap((name) =>
      [0, 'false'].map((v) => [conditional(name), v, INVALID]),
    ),
    [book('isbn', 'Int!'), null, INVALID],
    [book('title', 'String'), { like: 'a' }, INVALID],
    [book('where', 'Where'), { margin: 1 }, INVALID],
    [book('where', 'Where'), { any: [{ genre: 'SECRET' }] }, INVALID],
    ['{ book(where: { margin: 1 }) { price } }', undefined, INVALID],
    ['{ book(where: { genre: SECRET }) { price } }', undefined, INVALID],
    ['{ book(isbn: MANY) { price } }', undefined, INVALID],
  ])('%s with %j is refused', async ([query, v, code]) => {
    expect(await verdictOf(schema, query, { v })).toBe(code);
  });

  test('a cached price does not let an unreadable value through', () => {
    const meter = createMeter({ schema });
    const priceOf = (v) => meter.price({ query: conditional('skip'), variables: { v } }).requestedQueryCost;
    expect([priceOf(true), priceOf(false)]).toEqual([1, 2]);
    expect(() => priceOf('true')).toThrow('The "if" of @skip must be true or false.');
  });

  test('introspection works, with variables too', async () => {
    expect(graphqlSync({ schema, source: getIntrospectionQuery() }).errors).toBeUndefined();
    expect(await verdictOf(schema, 'query ($v: String!) { __type(name: $v) { name } }', { v: 'Int' })).toBe(
      10,
    );
  });
});

test.for(LEFT_TO_THE_UPSTREAM)('any other schema refuses %s with %j', async ([query, v]) => {
  expect(await verdictOf(buildSchema(SDL), query, { v })).toBe(INVALID);
});

test('a schema that breaks rules is still read', async () => {
  const sdl = `directive @deprecated(since: Int) on FIELD_DEFINITION
    input In { out: Query } type Query { a(in: In, out: Query): Int, in: In }`;
  expect(await verdictOf(upstreamSchema(sdl, 'shop'), '{ a }')).toBe(1);
});
