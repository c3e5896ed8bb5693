import {
  type ASTNode,
  type ASTVisitor,
  type DocumentNode,
  type ExecutionResult,
  GraphQLError,
  type GraphQLInputType,
  type GraphQLSchema,
  getNamedType,
  getNullableType,
  isLeafType,
  isListType,
  isScalarType,
  isSpecifiedScalarType,
  Kind,
  locatedError,
  type SelectionNode,
  TypeInfo,
  typeFromAST,
  type ValueNode,
  valueFromASTUntyped,
  visit,
  visitWithTypeInfo,
} from 'graphql';
import { compileQuery, isCompiledQuery } from 'graphql-jit';
import type { Quote } from '../../../cost-limit/index.ts';
import { withoutStack } from '../../../utils/without-stack.ts';

/** Undefined if nothing ran, which leaves the request to the interpreter. */
export type Compiled = (
  variables: Record<string, unknown>,
  contextValue: unknown,
) => ExecutionResult | Promise<ExecutionResult> | undefined;

/** graphql-jit, made to answer as the interpreter does. Undefined for a query that it should not have. */
export function compile(schema: GraphQLSchema, quote: Quote): Compiled | undefined {
  const document = withConditionsApplied(quote);
  if (!isCompilable(schema, document) || !hasSimpleVariables(schema, quote)) return undefined;
  const compiled = compileQuery(schema, document, undefined, { disablingCapturingStackErrors: true });
  if (!isCompiledQuery(compiled)) return undefined;

  const finish = (result: ExecutionResult): ExecutionResult =>
    result.errors ? { data: result.data, errors: asInterpreted(result.errors, document) } : result;
  const nested = nestedVariables(document);
  return (variables, contextValue) => {
    // Inside a list or an input object, the compiler allows any null, and takes a missing variable for null.
    if (nested.some((name) => variables[name] == null)) return undefined;
    const result = compiled.query(undefined, contextValue, variables);
    if (result instanceof Promise) return result.then(finish);
    return 'data' in result ? finish(result) : undefined;
  };
}

/** The one operation, without what it skips: the compiler would expand that too, and its size has no limit. */
function withConditionsApplied({
  operation: { definition, fragments, writtenVariables },
}: Quote): DocumentNode {
  const isSkipped = ({ directives = [] }: SelectionNode) =>
    directives.some(({ name, arguments: [condition] = [] }) => {
      const value = condition && valueFromASTUntyped(condition.value, writtenVariables);
      return name.value === 'skip' ? value === true : name.value === 'include' && value === false;
    });
  const document: DocumentNode = { kind: Kind.DOCUMENT, definitions: [definition, ...fragments.values()] };
  return visit(document, {
    SelectionSet: (set) => ({ ...set, selections: set.selections.filter((node) => !isSkipped(node)) }),
    Directive: ({ name }) => (name.value === 'skip' || name.value === 'include' ? null : undefined),
  });
}

/**
 * The compiler writes out a variable's type in full: twice for each level of a list, and without end for an input type
 * that contains itself.
 */
function hasSimpleVariables(schema: GraphQLSchema, { operation: { definition } }: Quote): boolean {
  return (definition.variableDefinitions ?? []).every((variable) => {
    const type = getNullableType(typeFromAST(schema, variable.type));
    return isLeafType(isListType(type) ? getNullableType(type.ofType) : type);
  });
}

function nestedVariables(document: DocumentNode): string[] {
  const names = new Set<string>();
  const note = (value: ValueNode) => value.kind === Kind.VARIABLE && names.add(value.name.value);
  visit(document, {
    ListValue: ({ values }) => values.forEach(note),
    ObjectField: ({ value }) => void note(value),
  });
  return [...names];
}

function isCompilable(schema: GraphQLSchema, document: DocumentNode): boolean {
  let isPlain = true;
  const types = new TypeInfo(schema);
  const checkLiteral = (node: ValueNode) => {
    isPlain &&= !isCustomScalar(types.getInputType()) || !holdsVariable(node);
  };
  const visitor: ASTVisitor = {
    // The compiler knows nothing of @defer, @stream or a schema's own directives.
    Directive() {
      isPlain = false;
    },
    // Aliases and variables become properties of plain objects in the generated code.
    Name({ value }) {
      isPlain &&= !(value in Object.prototype);
    },
    // The compiler leaves out a variable inside the literal of a custom scalar, as in `json: { id: $id }`.
    ObjectValue: checkLiteral,
    ListValue: checkLiteral,
  };
  visit(document, visitWithTypeInfo(types, visitor));
  return isPlain;
}

function isCustomScalar(type: GraphQLInputType | null | undefined): boolean {
  const named = getNamedType(type);
  return isScalarType(named) && !isSpecifiedScalarType(named);
}

function holdsVariable(value: ValueNode): boolean {
  if (value.kind === Kind.LIST) return value.values.some(holdsVariable);
  if (value.kind === Kind.OBJECT) return value.fields.some((field) => holdsVariable(field.value));
  return value.kind === Kind.VARIABLE;
}

function asInterpreted(errors: readonly GraphQLError[], document: DocumentNode): GraphQLError[] {
  const nodes = new Map<string, ASTNode>();
  const note = (node: ASTNode) =>
    void nodes.set(`${node.loc?.startToken.line}:${node.loc?.startToken.column}`, node);
  visit(document, { Field: note, Variable: note });

  return errors.map(({ message, locations = [], path, originalError }) => {
    const at = locations.flatMap(({ line, column }) => nodes.get(`${line}:${column}`) ?? []);
    // A null argument is the client's mistake. A value that does not fit its type is ours, and must be masked.
    const own = () => (message.startsWith('Argument "') ? new GraphQLError(message) : new Error(message));
    return withoutStack(() => locatedError(originalError ?? own(), at, path));
  });
}
