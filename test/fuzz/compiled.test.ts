import { normalizedExecutor } from '@graphql-tools/executor';
import fc from 'fast-check';
import {
  GraphQLBoolean,
  GraphQLNonNull,
  getNullableType,
  isInputObjectType,
  isListType,
  isNonNullType,
} from 'graphql';
import { createSchema, createYoga } from 'graphql-yoga';
import { expect, test } from 'vitest';
import { useCostLimit } from '../../src/cost-limit/index.ts';
import { compile } from '../../src/gateway/yoga/jit/compile.ts';
import { clientOf, times } from '../support/client.ts';
import { fuzz } from '../support/fuzz.ts';

const ARGUMENTS = [
  'Int',
  'Int!',
  'Int = 5',
  'Int! = 5',
  'ID',
  'Float',
  'Roast = DARK',
  'Json',
  '[Int]',
  '[ID!]!',
  '[[Int!]]',
  '[Roast!] = [LIGHT]',
  'Order',
  'Order! = { cups: 1 }',
  '[Order!]',
  'Choice',
];

/** Shows whether a value is missing or undefined, which a resolver can tell apart. */
const echo = (_, args) =>
  JSON.stringify(args, (_, value) => {
    if (value?.constructor === Array || typeof value !== 'object') return value === undefined ? '?' : value;
    return value && Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)));
  });

const schema = createSchema({
  typeDefs: `
    scalar Json
    enum Roast { LIGHT DARK }
    input Order { cups: Int!, sugar: Int = 2, hot: Boolean! = true, roast: Roast, notes: [String!], next: Order }
    input Choice @oneOf { id: ID, cups: Int }
    type Query { ${ARGUMENTS.map((type, n) => `f${n}(value: ${type}): String`).join(' ')} }`,
  resolvers: {
    Roast: { LIGHT: 1, DARK: 'dark' },
    Query: Object.fromEntries(ARGUMENTS.map((_, n) => [`f${n}`, echo])),
  },
});

const LEAVES = {
  Int: [0, 7],
  Float: [1, 1.5],
  ID: ['a', 5],
  String: ['', 'a"\\'],
  Boolean: [true, false],
  Roast: ['LIGHT', 'DARK'],
  Json: [1, 'a'],
};

/** A valid query with variables anywhere in its arguments, and three sets of values for them. */
const requests = fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()))).map((numbers) => {
  const below = (limit) => numbers.next().value % limit;
  const oneOf = (items) => items[below(items.length)];
  const declared = [];

  /** `write` makes a value as JSON, or as a literal. */
  function valueFor(type, write, hasDefault = false) {
    if (write.variable && below(3) === 0) return write.variable(type, hasDefault);
    if (!isNonNullType(type) && below(6) === 0) return write.leaf(null);
    const inner = getNullableType(type);
    if (isListType(inner)) {
      // One item may stand for a list.
      if (below(5) === 0) return valueFor(inner.ofType, { ...write, variable: undefined });
      return write.list(times(below(3), () => valueFor(inner.ofType, write)));
    }
    if (inner.name === 'Json' && below(2) === 0)
      return below(2) === 0
        ? write.list([valueFor(inner, write)])
        : write.object([['a', valueFor(inner, write)]]);
    if (!isInputObjectType(inner)) return write.leaf(oneOf(LEAVES[inner.name]), inner);
    const fields = Object.values(inner.getFields());
    if (inner.isOneOf) {
      const { name, type } = oneOf(fields);
      return write.object([[name, valueFor(new GraphQLNonNull(type), write)]]);
    }
    const given = fields.filter(({ name }) => name === 'cups' || below(3) === 0);
    return write.object(
      given.map((it) => [it.name, valueFor(it.type, write, it.defaultValue !== undefined)]),
    );
  }

  const json = { leaf: (value) => value, list: (items) => items, object: Object.fromEntries };
  const constant = {
    leaf: (value, type) => (type?.name === 'Roast' ? value : JSON.stringify(value)),
    list: (items) => `[${items}]`,
    object: (fields) => `{${fields.map((field) => field.join(': '))}}`,
  };

  function variable(place, placeHasDefault) {
    const type = below(3) === 0 ? place : getNullableType(place);
    const needsDefault = isNonNullType(place) && type !== place && !placeHasDefault;
    const byDefault = needsDefault || below(3) === 0 ? ` = ${valueFor(place, constant)}` : '';
    const name = `v${declared.length}`;
    declared.push({ name, type, text: `$${name}: ${type}${byDefault}` });
    return `$${name}`;
  }

  const fields = times(1 + below(3), (n) => {
    const {
      name,
      args: [{ type, defaultValue }],
    } = oneOf(Object.values(schema.getQueryType().getFields()));
    const hasDefault = defaultValue !== undefined;
    const isLeftOut = (hasDefault || !isNonNullType(type)) && below(8) === 0;
    const argument = isLeftOut ? '' : `(value: ${valueFor(type, { ...constant, variable }, hasDefault)})`;
    const condition = below(6) === 0 ? `@include(if: ${variable(new GraphQLNonNull(GraphQLBoolean))})` : '';
    return `a${n}: ${name}${argument} ${condition}`;
  });
  const values = () =>
    Object.fromEntries(
      declared.flatMap(({ name, type }) =>
        below(3) === 0 ? [] : [[name, below(6) === 0 ? null : valueFor(type, json)]],
      ),
    );
  const query = `query ${declared.length > 0 ? `(${declared.map(({ text }) => text)})` : ''} { ${fields.join(' ')} }`;
  return { query, variableSets: times(3, values) };
});

test('a query gives the same answer compiled and interpreted, whatever its variables', async () => {
  // As in the plugin, what was compiled for a plan is used again with other variables.
  const cache = new WeakMap();
  let compiledRuns = 0;
  const chooseExecutor = {
    onExecute: ({
      context: {
        costLimit: { quote },
        request,
      },
      setExecuteFn,
    }) =>
      setExecuteFn((args) => {
        if (!request.headers.has('compile')) return normalizedExecutor(args);
        if (!cache.has(quote.price.plan)) cache.set(quote.price.plan, compile(schema, quote));
        const result = cache.get(quote.price.plan)?.(quote.operation.writtenVariables, args.contextValue);
        if (result) compiledRuns++;
        return result ?? normalizedExecutor(args);
      }),
  };
  const plan = { capacity: 1e9, refillPerSecond: 1, maxQueryCost: 1e6 };
  const { fetch } = createYoga({
    schema,
    logging: false,
    plugins: [useCostLimit({ identify: () => ({ id: 'ana', plan }) }), chooseExecutor],
  });
  const client = clientOf('http://toy/graphql', {}, fetch);
  const seen = ({ status, data, body }) => ({ status, data, errors: body.errors });

  await fuzz(
    100,
    fc.asyncProperty(requests, async ({ query, variableSets }) => {
      for (const variables of variableSets) {
        const interpreted = seen(await client.query(query, variables));
        expect(seen(await client.query(query, variables, { compile: 'yes' }))).toEqual(interpreted);
      }
    }),
  );
  expect(compiledRuns).toBeGreaterThan(60);
});
