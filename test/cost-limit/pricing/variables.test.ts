import { buildSchema, getOperationAST, getVariableValues, parse } from 'graphql';
import { expect, test } from 'vitest';
import { assertValidVariables } from '../../../src/cost-limit/pricing/operation.ts';

const schema = buildSchema('enum Roast { DARK } type Query { ok(id: ID, int: Int, float: Float): Boolean }');
const TYPES = ['String', 'ID', 'Boolean', 'Int', 'Float', 'Roast', '[Int]', '[ID!]'];
const NUMBERS = [0, -0, 1.5, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 2 ** 32, Number.NaN, 1n];
const VALUES = [undefined, null, '', '1', 'DARK', true, [], [1], [null], {}, ...NUMBERS];

function messagesOf(declared, given) {
  try {
    assertValidVariables(schema, declared, given);
    return undefined;
  } catch ({ refusal }) {
    return refusal.errors.map(({ message }) => message);
  }
}

test.for(TYPES.flatMap((type) => [type, `${type}!`]))(
  'a variable of type %s is judged as graphql judges it',
  (type) => {
    for (const name of ['v', 'constructor']) {
      const declared = getOperationAST(parse(`query ($${name}: ${type}) { ok }`)).variableDefinitions;
      for (const given of [{}, ...VALUES.map((value) => ({ [name]: value }))]) {
        const { errors } = getVariableValues(schema, declared, given);
        expect(messagesOf(declared, given)).toEqual(errors?.map(({ message }) => message));
      }
    }
  },
);
