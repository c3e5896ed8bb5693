import {
  type DocumentNode,
  type GraphQLSchema,
  getOperationAST,
  isNonNullType,
  Kind,
  parseType,
  TypeInfo,
  type VariableDefinitionNode,
  visit,
  visitWithTypeInfo,
} from 'graphql';

/** Declares the variables that are used and that `isImplied` accepts, each with the type that its uses need. */
export function withImpliedVariables(
  document: DocumentNode,
  schema: GraphQLSchema,
  isImplied: (name: string) => boolean,
): DocumentNode {
  const declared = getOperationAST(document)?.variableDefinitions ?? [];
  const implied = new Map<string, VariableDefinitionNode>();
  const types = new TypeInfo(schema);
  visit(
    document,
    visitWithTypeInfo(types, {
      Variable(variable) {
        const [name, type] = [variable.name.value, types.getInputType()];
        if (!type || !isImplied(name) || declared.some((each) => each.variable.name.value === name)) return;
        if (implied.has(name) && !isNonNullType(type)) return;
        implied.set(name, { kind: Kind.VARIABLE_DEFINITION, variable, type: parseType(String(type)) });
      },
    }),
  );
  return visit(document, {
    OperationDefinition: {
      leave: (operation) => ({ ...operation, variableDefinitions: [...declared, ...implied.values()] }),
    },
  });
}
