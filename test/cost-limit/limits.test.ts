import { getIntrospectionQuery } from 'graphql';
import { expect, test } from 'vitest';
import { times } from '../support/client.ts';
import { toyServer } from '../support/toy.ts';

const nested = (depth, leaf = 'id') => `${'next { '.repeat(depth)}${leaf}${' }'.repeat(depth)}`;
const doubling = times(
  30,
  (n) => `fragment F${n} on Cup { a: next { ...F${n + 1} } b: next { ...F${n + 1} } }`,
);
const INVALID = 'GRAPHQL_VALIDATION_FAILED';

test.for([
  ['a syntax error', '{ cup {', 'GRAPHQL_PARSE_FAILED'],
  ['an unknown field', '{ mug }', INVALID],
  ['an unknown enum value', 'query ($r: Roast) { cups(roast: $r) { id } }', INVALID, { r: 'BURNT' }],
  ['null for a Boolean!', 'query ($h: Boolean!) { cups(hot: $h) { id } }', INVALID, { h: null }],
  ['null for @skip', 'query ($s: Boolean = true) { cups @skip(if: $s) { id } }', INVALID, { s: null }],
  ['two operations and no name', 'query A { cup { id } } query B { cup { id } }', INVALID],
  ['a fragment that spreads itself', '{ cup { ...F } } fragment F on Cup { next { ...F } }', INVALID],
  ['5,000 nested braces', `${'{a'.repeat(5000)}${'}'.repeat(5000)}`, 'DOCUMENT_TOO_LARGE'],
  [
    '30 doubling fragments',
    `{ cup { ...F0 } } ${doubling.join(' ')} fragment F30 on Cup { id }`,
    'DOCUMENT_TOO_LARGE',
  ],
  ['too many tokens', `{ cup { ${'id '.repeat(10_000)} } }`, 'DOCUMENT_TOO_LARGE'],
  ['too many bytes', `{ cup { id } } # ${'é'.repeat(70_000)}`, 'DOCUMENT_TOO_LARGE'],
  ['a long alias', `{ cups { refills { ${'a'.repeat(120_000)}: id } } }`, 'DOCUMENT_TOO_LARGE'],
  ['aliases beneath __schema', '{ __schema { a: types { name } b: types { name } } }', 'DOCUMENT_TOO_LARGE'],
  ['a negative page', '{ cups(first: -1) { id } }', 'INVALID_PAGE_SIZE'],
  ['depth past the limit', `{ cup { ${nested(11)} } }`, 'MAX_DEPTH_EXCEEDED'],
  ['depth under an alias named __schema', `{ __schema: cup { ${nested(11)} } }`, 'MAX_DEPTH_EXCEEDED'],
  [
    'depth in an IntrospectionQuery',
    `query IntrospectionQuery { cup { ${nested(11)} } }`,
    'MAX_DEPTH_EXCEEDED',
  ],
  [
    'depth in a fragment named __schema',
    `{ ...__schema } fragment __schema on Query { cup { ${nested(11)} } }`,
    'MAX_DEPTH_EXCEEDED',
  ],
  [
    'a fragment used shallow, then deep',
    `{ a: cup { ...F } b: cup { ${nested(6, '...F')} } } fragment F on Cup { ${nested(5)} }`,
    'MAX_DEPTH_EXCEEDED',
  ],
  ['a price past maxQueryCost', '{ cups(first: 601) { id } }', 'MAX_COST_EXCEEDED'],
])('%s is refused for 1 point, and nothing runs', async ([, query, code, variables]) => {
  const toy = toyServer();
  const strict = await toy.query(query, variables, { accept: 'application/graphql-response+json' });
  expect(strict).toMatchObject({ status: 400, code, cost: { actualQueryCost: null, charged: 1 } });
  expect(strict.body).not.toHaveProperty('data');
  expect(await toy.query(query, variables, { accept: 'application/json' })).toMatchObject({
    status: 200,
    code,
  });
  expect(toy.calls).toBe(0);
});

test('an unknown operation name is not a free request', async () => {
  const response = await toyServer().post({ query: 'query A { cups { id } }', operationName: 'B' });
  expect(response).toMatchObject({ code: INVALID, cost: { charged: 1 } });
});

test('a refusal says by how much the limit was passed', async () => {
  const toy = toyServer();
  expect((await toy.query(`{ cup { ${nested(10)} } }`)).code).toBeUndefined();
  expect((await toy.query(`{ cup { ${nested(11)} } }`)).error.extensions).toMatchObject({
    depth: 13,
    maxDepth: 12,
  });
  expect((await toy.query('{ cups(first: 601) { id } }')).error.extensions).toMatchObject({
    cost: 601,
    maxCost: 600,
  });
});

test.for([
  ['maxDepth', { limits: { maxDepth: 0 } }, 'MAX_DEPTH_EXCEEDED'],
  ['maxPageSize', { limits: { maxPageSize: 0 } }, 'INVALID_PAGE_SIZE'],
  ['maxTokens', { limits: { maxTokens: 0 } }, 'DOCUMENT_TOO_LARGE'],
  ['maxDocumentBytes', { limits: { maxDocumentBytes: 0 } }, 'DOCUMENT_TOO_LARGE'],
  ['maxQueryCost', { plan: { maxQueryCost: 0 } }, 'MAX_COST_EXCEEDED'],
  ['capacity', { plan: { capacity: 0, maxQueryCost: 0 } }, 'MAX_COST_EXCEEDED'],
])('a %s of 0 is zero, not unlimited', async ([, options, code]) => {
  expect((await toyServer(options).query('{ cups(first: 1) { id } }')).code).toBe(code);
});

test('introspection is not held to maxDepth, and can be turned off', async () => {
  const query = getIntrospectionQuery();
  const allowed = await toyServer({ limits: { maxDepth: 2 } }).query(query);
  expect(allowed).toMatchObject({ code: undefined, cost: { charged: 100 } });
  expect((await toyServer({ introspection: false }).query(query)).code).toBe(INVALID);
});

test('a document with many mistakes reports a few', async () => {
  const { body } = await toyServer().query(`{ ${times(500, (n) => `mug${n}`).join(' ')} }`);
  expect(body.errors).toHaveLength(6);
});
