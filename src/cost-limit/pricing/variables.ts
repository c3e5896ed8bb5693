import { type GraphQLSchema, getVariableValues, isSchema, Kind, type VariableDefinitionNode } from 'graphql';
import { rejectionFrom } from '../refusal.ts';
import { MAX_REPORTED_ERRORS } from './limits.ts';

type Values = Readonly<Record<string, unknown>>;

/** The usual values of the built-in scalars. graphql decides about any other. */
const IS_USUAL = new Map<string, (value: unknown) => boolean>([
  ['String', (value) => typeof value === 'string'],
  ['ID', (value) => typeof value === 'string'],
  ['Boolean', (value) => typeof value === 'boolean'],
  ['Int', (value) => typeof value === 'number' && (value | 0) === value],
]);

/** A proxy's schema leaves scalar values for its upstream to judge, so pricing must check those that it reads. */
export function lenientInputsOf({ extensions }: GraphQLSchema): GraphQLSchema | undefined {
  return isSchema(extensions.lenientInputs) ? extensions.lenientInputs : undefined;
}

/** Throws a `RefusalError` if a value does not fit its variable's type. */
export function assertValidVariables(
  schema: GraphQLSchema,
  declared: readonly VariableDefinitionNode[],
  given: Values,
): void {
  // Coercing takes longer than finding a cached price, and the executor will do it again.
  const doubtful = declared.filter((node) => !isPlainlyValid(node, given));
  if (doubtful.length === 0) return;
  const inputs = lenientInputsOf(schema) ?? schema;
  const { errors } = getVariableValues(inputs, doubtful, given, { maxErrors: MAX_REPORTED_ERRORS });
  if (errors) throw rejectionFrom('GRAPHQL_VALIDATION_FAILED', errors, { hasInvalidVariables: true });
}

function isPlainlyValid({ variable: { name }, type }: VariableDefinitionNode, given: Values): boolean {
  const value = Object.hasOwn(given, name.value) ? given[name.value] : undefined;
  const isRequired = type.kind === Kind.NON_NULL_TYPE;
  const nullable = isRequired ? type.type : type;
  const isUsual = nullable.kind === Kind.NAMED_TYPE ? IS_USUAL.get(nullable.name.value) : undefined;
  return isUsual !== undefined && (value == null ? !isRequired : isUsual(value));
}
