import { normalizedExecutor } from '@graphql-tools/executor';
import fc from 'fast-check';
import { GraphQLError, isObjectType, responsePathAsArray } from 'graphql';
import { beforeAll, expect, test } from 'vitest';
import { compile } from '../../src/gateway/yoga/jit/compile.ts';
import { createSocialSchema } from '../../src/social/app/schema.ts';
import { inventCommunity } from '../../src/social/demo/community.ts';
import { saveCommunity } from '../../src/social/demo/save.ts';
import { appForSuite } from '../support/app.ts';
import { times } from '../support/client.ts';
import { randomQueries } from '../support/random-queries.ts';

const run = { isCompiled: false, wasCompiled: false, fault: undefined };

/** Both executors are the real ones. Only the choice between them is the test's. */
const chooseExecutor = {
  onSchemaChange: ({ schema }) => plantFaults(schema),
  onExecute: ({ context: { costLimit }, setExecuteFn }) =>
    setExecuteFn((args) => {
      const { quote } = costLimit;
      const result =
        run.isCompiled && compile(args.schema, quote)?.(quote.operation.writtenVariables, args.contextValue);
      run.wasCompiled = Boolean(result);
      return result || normalizedExecutor(args);
    }),
};

const FAULTS = {
  'is refused': () => {
    throw new GraphQLError('No.', { extensions: { code: 'FORBIDDEN' } });
  },
  crashes: () => {
    throw new Error('A secret.');
  },
  'crashes later': () => Promise.reject(new Error('A secret.')),
  'asks for a status': () =>
    Promise.reject(new GraphQLError('Away.', { extensions: { http: { status: 503 } } })),
  'is null': () => null,
  'is of the wrong type': (value) => (typeof value === 'object' ? null : { secret: 'A secret.' }),
};

function plantFaults(schema) {
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || type.name.startsWith('__')) continue;
    for (const field of Object.values(type.getFields())) {
      const stillClock = () => (field.name === 'resetAt' ? new Date(0) : 1);
      const resolve =
        type.name === 'RateLimit' ? stillClock : (field.resolve ?? ((parent) => parent[field.name]));
      field.resolve = (parent, args, context, info) =>
        run.fault?.path === responsePathAsArray(info.path).join()
          ? FAULTS[run.fault.kind](run.fault.value)
          : resolve(parent, args, context, info);
    }
  }
}

const app = appForSuite({
  hasWorker: false,
  plugins: [chooseExecutor],
});
let member;

beforeAll(async () => {
  await saveCommunity(app.db, inventCommunity('none', Date.now()));
  member = await app.member('moderator', { moderatorScopes: ['read'] });
  await member.data(
    `mutation { ${times(6, (n) => `f${n}: follow(userId: "usr_${n + 1}") { id }`).join(' ')} }`,
  );
});

async function answerOf(client, request, isCompiled) {
  run.isCompiled = isCompiled;
  const { status, body, cost } = await client.post(request, { accept: 'application/graphql-response+json' });
  const { requestedQueryCost, actualQueryCost, charged } = cost;
  // The specification leaves the order of errors open. That of the data's keys is fixed.
  const errors = body.errors?.toSorted((a, b) => String(a.path).localeCompare(String(b.path)));
  return { status, data: JSON.stringify(body.data), errors, requestedQueryCost, actualQueryCost, charged };
}

async function expectSame(client, request) {
  const interpreted = await answerOf(client, request, false);
  const compiled = await answerOf(client, request, true);
  expect(compiled).toEqual(interpreted);
  expect(JSON.stringify(compiled)).not.toContain('A secret');
  return compiled;
}

/** Every field of a response, with its path. */
const fieldsOf = (value, path = []) =>
  Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) => [
    ...(Array.isArray(value) || key === '__typename' ? [] : [{ path: [...path, key].join(), value: inner }]),
    ...fieldsOf(inner, [...path, key]),
  ]);

test('compiled and interpreted queries give the same data, errors, status and cost, with a fault anywhere', async () => {
  const seen = { errors: 0, statuses: new Set() };
  const property = fc.asyncProperty(
    randomQueries(createSocialSchema(), { abstract: true }),
    fc.nat(),
    fc.constantFrom(...Object.keys(FAULTS)),
    async (request, place, kind) => {
      run.fault = undefined;
      await expectSame(app.anonymous, request);
      const fields = fieldsOf(JSON.parse((await expectSame(member, request)).data));
      expect(run.wasCompiled).toBe(true);
      run.fault = { ...fields[place % fields.length], kind };
      const { errors, status } = await expectSame(member, request);
      seen.errors += errors ? 1 : 0;
      seen.statuses.add(status);
    },
  );
  await fc.assert(property, { seed: 20_261_226, numRuns: 80 });
  run.fault = undefined;
  expect(seen.errors).toBeGreaterThan(30);
  expect(seen.statuses).toEqual(new Set([200, 503]));
});

const DOUBLING = times(
  30,
  (n) =>
    `fragment F${n} on Post { a: comments { nodes { post { ...F${n + 1} } } } b: comments { nodes { post { ...F${n + 1} } } } }`,
);

test.each([
  ['a bad id among good ones', '{ nodes(ids: ["usr_1", "nonsense", "pub_2100", "?"]) { id } }'],
  [
    'variables inside a list',
    'query ($a: ID!, $b: ID = "usr_2") { nodes(ids: [$a, "usr_3", $b]) { id } }',
    { a: 'usr_1' },
  ],
  ['one id for a list', 'query ($ids: [ID!]!) { nodes(ids: $ids) { id } }', { ids: 'usr_1' }],
  ['a number for an id', 'query ($id: ID!) { user(id: $id) { id } }', { id: 5 }],
  ['null for a required argument', 'query ($id: ID = "usr_1") { user(id: $id) { id } }', { id: null }],
  ['a size that is left out', 'query ($n: Int) { publicPosts(first: $n) { nodes { id } } }'],
  ['a text that looks like code', String.raw`{ userByAlias(alias: "'\"\\\u2028}); throw 1; //") { id } }`],
  ['aliases that are words of JavaScript', '{ class: viewer { index: alias then: id length: bio } }'],
  ['the second of two operations', 'query A { viewer { id } } query B { viewer { alias } }', {}, 'B'],
  ['a selection that is all skipped', '{ viewer { id @skip(if: true) } }'],
  [
    'a skipped part that would expand for ever',
    `{ post(id: "pub_2100") { id ...F0 @include(if: false) } } ${DOUBLING.join(' ')} fragment F30 on Post { id }`,
  ],
  ['a field that is skipped once and selected once', '{ viewer { id alias @skip(if: true) bio alias } }'],
])('%s is the same when compiled', async (_, query, variables, operationName) => {
  expect((await expectSame(member, { query, variables, operationName })).data).toBeDefined();
  expect(run.wasCompiled).toBe(true);
});

test('null for a required item of a list is an error, compiled or not', async () => {
  const query = 'query ($id: ID = "usr_1") { nodes(ids: ["usr_2", $id]) { id } }';
  expect((await expectSame(member, { query, variables: { id: null } })).errors).toHaveLength(1);
});

test.each(['__proto__', 'constructor'])(
  'a query with the alias %s is left to the interpreter',
  async (alias) => {
    const { data } = await expectSame(member, { query: `{ ${alias}: viewer { alias } }` });
    expect([data, run.wasCompiled]).toEqual([`{"${alias}":{"alias":"moderator"}}`, false]);
  },
);
