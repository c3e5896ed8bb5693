import { buildSchema } from 'graphql';
import { expect, test } from 'vitest';
import { createMeter } from '../../src/cost-limit/index.ts';

const schema = buildSchema('type Query { a: Int }');
const request = {
  query: '{ a }',
  client: { id: 'shop', plan: { capacity: 1, maxQueryCost: 1, refillPerSecond: 0.001 } },
};

test('what was counted while the store is down outlives a change of onStoreFailure', async () => {
  const store = { reserve: () => Promise.reject(new Error('Down.')) };
  const meter = createMeter({ schema, store, logger: { info() {}, warn() {}, error() {} } });
  const codes = [];
  for (const onStoreFailure of ['local', 'deny', 'allow', 'local']) {
    meter.prepareSettings({ onStoreFailure }).commit();
    const ticket = await meter.admit(request);
    if (!ticket.refusal) ticket.settle({ data: { a: 1 } });
    codes.push(ticket.refusal?.code);
  }
  expect(codes).toEqual([undefined, 'SERVICE_UNAVAILABLE', undefined, 'RATE_LIMITED']);
});

test('settings are checked, and do nothing until they are committed', () => {
  const meter = createMeter({ schema });
  expect(() => meter.prepareSettings({ store: {} })).toThrow('has no option "store"');
  const { commit } = meter.prepareSettings({ pricing: { weights: { 'Query.a': 5 } } });
  expect(meter.price(request).requestedQueryCost).toBe(1);
  commit();
  expect(meter.price(request).requestedQueryCost).toBe(5);
});
