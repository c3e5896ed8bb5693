import fc from 'fast-check';
import { buildSchema } from 'graphql';
import { describe, expect, test } from 'vitest';
import { createMeter } from '../../src/cost-limit/index.ts';
import { IncrementalResult } from '../../src/cost-limit/settlement/incremental-result.ts';
import { stillPlan } from '../support/app.ts';

function wholeOf(parts) {
  const whole = new IncrementalResult();
  for (const part of parts) whole.add(part);
  return whole.data;
}

const schema = buildSchema(`
  directive @defer on INLINE_FRAGMENT
  directive @stream(initialCount: Int) on FIELD
  type Query { shop: Shop } type Shop { cups(first: Int): [Cup] } type Cup { id: ID, saucer: Cup }`);

async function chargeFor(query, parts) {
  const charges = [];
  const meter = createMeter({ schema, onReceipt: ({ cost }) => charges.push(cost.charged) });
  const ticket = await meter.admit({ query, client: { id: 'ana', plan: stillPlan(100) } });
  const source = (async function* () {
    yield* parts;
  })();
  for await (const _ of ticket.stream(source));
  return charges;
}

const [a, b, c] = [{ id: 'a' }, { id: 'b' }, { id: 'c' }];
const CUPS = ['shop', 'cups'];
const FIRST = { data: { shop: { cups: [a] } }, hasNext: true };

describe('@defer', () => {
  const data = { saucer: c };
  const first = { data: { shop: { cups: [a, b] } }, hasNext: true };
  const increments = [0, 1].map((index) => ({ path: [...CUPS, index], data }));

  test.for([
    ['a path on each part', [first, ...increments]],
    ['a list of increments', [first, { incremental: increments }]],
    [
      'pending ids',
      [
        { ...first, pending: [{ id: '0', path: ['shop'] }] },
        { pending: [{ id: '1', path: [...CUPS, 1] }], incremental: [{ id: '1', data }] },
        { incremental: [{ id: '0', subPath: ['cups', 0], data }], completed: [{ id: '0' }, { id: '1' }] },
      ],
    ],
  ])('with %s is counted', async ([, parts]) => {
    expect(wholeOf(parts)).toEqual({ shop: { cups: [a, b].map((cup) => ({ ...cup, ...data })) } });
    const query = '{ shop { cups(first: 1) { id ... @defer { saucer { id } } } } }';
    expect(await chargeFor(query, [...parts, { hasNext: false }])).toEqual([5]);
  });

  test('a part may come before the one that holds its parent', () => {
    const parts = [{ data: { shop: {} } }, increments[1], { path: ['shop'], data: { cups: [a, b] } }];
    expect(wholeOf(parts)).toEqual({ shop: { cups: [a, { ...b, ...data }] } });
  });
});

describe('@stream', () => {
  const asData = [b, c].map((data, index) => ({ path: [...CUPS, index + 1], data }));
  const asItems = { path: [...CUPS, 1], items: [b, c] };

  test.for([
    ['data on each part', [FIRST, ...asData]],
    ['data on each part, out of order', [FIRST, ...asData.toReversed()]],
    ['items on each part', [FIRST, asItems]],
    ['a list of increments with items', [FIRST, { incremental: [asItems] }]],
    ['a list of increments with data, as Hot Chocolate sent', [FIRST, { incremental: asData }]],
    [
      'pending ids',
      [
        { ...FIRST, pending: [{ id: '0', path: CUPS }] },
        ...[b, c].map((item) => ({ incremental: [{ id: '0', items: [item] }] })),
      ],
    ],
  ])('with %s is counted', async ([, parts]) => {
    expect(wholeOf(parts)).toEqual({ shop: { cups: [a, b, c] } });
    const query = '{ shop { cups(first: 1) @stream(initialCount: 1) { id } } }';
    expect(await chargeFor(query, [...parts, { hasNext: false }])).toEqual([4]);
  });

  test('an item may be a scalar or null', () => {
    const parts = [
      { data: { tags: [] } },
      { path: ['tags', 0], data: 'x' },
      { path: ['tags', 1], data: null },
    ];
    expect(wholeOf(parts)).toEqual({ tags: ['x', null] });
  });

  test('items that never came are not counted', () => {
    const parts = [FIRST, { path: [...CUPS, 1], items: null }, { path: [...CUPS, 4e9], items: [b] }];
    expect(wholeOf(parts)).toEqual({ shop: { cups: [a, b] } });
  });
});

describe('a malformed part', () => {
  test.for([
    null,
    'text',
    { data: [b] },
    { items: [b] },
    { path: 'shop', data: b },
    { path: [null], data: b },
    { path: [...CUPS, -1], data: b },
    { path: [...CUPS, 1.5], items: [b] },
    { path: [...CUPS, 1], items: 'bc' },
    { path: [...CUPS, 'length'], data: 9 },
    { path: [...CUPS, '__proto__'], data: b },
    { path: ['shop', 0], data: b },
    { path: ['shop'], items: [b] },
    { path: [...CUPS, 0, 'id'], data: b },
    { path: Array(100_000).fill('next'), data: b },
    { pending: 1, incremental: {} },
    { pending: [null, { id: '0', path: 1 }], incremental: [null, { id: '0', data: b }] },
    { pending: [{ id: '0', path: [] }], incremental: [{ id: '0', subPath: 'shop', data: b }] },
    { incremental: [{ id: 'unknown', data: b }, { data: b }] },
  ])('adds nothing (%#)', (part) => {
    expect(wholeOf([FIRST, part])).toEqual(FIRST.data);
  });

  test('changes neither a prototype nor an earlier part', () => {
    const first = structuredClone(FIRST);
    wholeOf([
      first,
      { path: ['__proto__'], data: { polluted: true } },
      { path: [...CUPS, 0], data: { more: 1 } },
    ]);
    expect([{}.polluted, first]).toEqual([undefined, FIRST]);
  });

  test('never throws', () => {
    wholeOf([JSON.parse(`{"data":{"deep":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`)]);
    const path = fc.array(fc.constantFrom('shop', 'cups', 'length', '__proto__', 0, 1, 2 ** 32, 1e300));
    const some = (fields) => fc.record(fields, { requiredKeys: [] });
    const anyOr = (arbitrary) => fc.oneof(arbitrary, fc.jsonValue());
    const fields = { id: fc.nat(1), path: anyOr(path), subPath: anyOr(path), data: fc.jsonValue() };
    const increment = { ...fields, items: anyOr(fc.array(fc.jsonValue())) };
    const list = anyOr(fc.array(some(increment), { maxLength: 3 }));
    const parts = fc.array(some({ ...increment, pending: list, incremental: list }), { maxLength: 4 });
    fc.assert(
      fc.property(parts, (each) => void wholeOf([FIRST, ...each])),
      { seed: 22, numRuns: 300 },
    );
  });
});
