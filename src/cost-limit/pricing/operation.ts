import {
  type DocumentNode,
  type FragmentDefinitionNode,
  type GraphQLObjectType,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  isSchema,
  Kind,
  type OperationDefinitionNode,
  type VariableDefinitionNode,
  valueFromASTUntyped,
} from 'graphql';
import { rejection, rejectionFrom } from '../refusal.ts';
import { MAX_REPORTED_ERRORS } from './limits.ts';

export interface OperationRequest {
  readonly operationName?: string | null | undefined;
  readonly variables?: Readonly<Record<string, unknown>> | null | undefined;
  readonly variablesAreCoerced?: boolean;
  /** Prices a variable with no value at its worst, where a request would be refused or take a default. */
  readonly allowsUnknownVariables?: boolean;
}

/** The value of such a variable. */
export const UNKNOWN = Symbol('unknown');

/** The one operation of a valid document that a request runs, with its variables. */
export interface Operation {
  readonly definition: OperationDefinitionNode;
  readonly rootType: GraphQLObjectType;
  readonly fragments: ReadonlyMap<string, FragmentDefinitionNode>;
  /** As the client wrote them: without the defaults that the schema gives to input fields. */
  readonly writtenVariables: Record<string, unknown>;
}

type Values = Readonly<Record<string, unknown>>;

/** The usual values of the built-in scalars. graphql decides about any other. */
const IS_USUAL = new Map<string, (value: unknown) => boolean>([
  ['String', (value) => typeof value === 'string'],
  ['ID', (value) => typeof value === 'string'],
  ['Boolean', (value) => typeof value === 'boolean'],
  ['Int', (value) => typeof value === 'number' && (value | 0) === value],
]);

export function operationIn(
  document: DocumentNode,
  name: string | null | undefined,
): OperationDefinitionNode {
  const definition = getOperationAST(document, name);
  if (definition) return definition;
  throw rejection(
    'GRAPHQL_VALIDATION_FAILED',
    name == null
      ? 'The document has several operations. Choose one with "operationName".'
      : `The document has no operation named ${JSON.stringify(String(name).slice(0, 200))}.`,
  );
}

export function selectOperation(
  schema: GraphQLSchema,
  document: DocumentNode,
  { operationName, variables, variablesAreCoerced, allowsUnknownVariables }: OperationRequest,
): Operation {
  const definition = operationIn(document, operationName);
  const rootType = schema.getRootType(definition.operation);
  if (!rootType)
    throw rejection('GRAPHQL_VALIDATION_FAILED', `This API has no ${definition.operation} fields.`);

  const given = variables ?? {};
  const declared = definition.variableDefinitions ?? [];
  const isKnown = ({ variable, defaultValue }: VariableDefinitionNode) =>
    !allowsUnknownVariables || defaultValue !== undefined || Object.hasOwn(given, variable.name.value);
  if (!variablesAreCoerced) assertValidVariables(schema, declared.filter(isKnown), given);

  const writtenVariables: Record<string, unknown> = Object.create(null);
  for (const node of declared) {
    const name = node.variable.name.value;
    if (Object.hasOwn(given, name)) writtenVariables[name] = given[name];
    else if (node.defaultValue) writtenVariables[name] = valueFromASTUntyped(node.defaultValue);
    else if (!isKnown(node)) writtenVariables[name] = UNKNOWN;
  }

  return { definition, rootType, fragments: fragmentsOf(document), writtenVariables };
}

const fragmentsByDocument = new WeakMap<DocumentNode, Operation['fragments']>();

function fragmentsOf(document: DocumentNode): Operation['fragments'] {
  const known = fragmentsByDocument.get(document);
  if (known) return known;
  const fragments = new Map<string, FragmentDefinitionNode>();
  for (const node of document.definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION) fragments.set(node.name.value, node);
  }
  fragmentsByDocument.set(document, fragments);
  return fragments;
}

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
