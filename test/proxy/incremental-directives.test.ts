import { buildSchema, introspectionFromSchema } from 'graphql';
import { expect, test } from 'vitest';
import { createMeter } from '../../src/cost-limit/index.ts';
import { hasHiddenParts, upstreamSchema } from '../../src/proxy/upstream-schema.ts';

const SDL = 'type Query { books(first: Int): [Book] } type Book { title: String }';
const priceOf = (text, query) =>
  createMeter({ schema: upstreamSchema(text, 'shop') }).price({ query }).requestedQueryCost;

test.for([
  '{ ... @defer(label: "a") { books(first: 3) { title } } }',
  'query ($on: Boolean) { ...Books @defer(if: $on) } fragment Books on Query { books(first: 3) { title } }',
  '{ books(first: 3) @stream(initialCount: 1, label: "a", if: true) { title } }',
])('%s is priced against SDL, and unknown to an introspection that lacks the directive', (query) => {
  expect(priceOf(SDL, query)).toBe(3);
  const introspection = JSON.stringify(introspectionFromSchema(buildSchema(SDL)));
  expect(() => priceOf(introspection, query)).toThrow('Unknown directive');
});

test("the SDL's own declaration stands, and the other is added", () => {
  const sdl = `directive @defer(after: Int) on FIELD ${SDL}`;
  expect(priceOf(sdl, '{ books(first: 3) @stream { title @defer(after: 1) } }')).toBe(3);
  expect(() => priceOf(sdl, '{ ... @defer { __typename } }')).toThrow('may not be used on INLINE_FRAGMENT');
});

test('adding them hides nothing', () => {
  expect(hasHiddenParts(upstreamSchema(SDL, 'shop'))).toBe(false);
});
