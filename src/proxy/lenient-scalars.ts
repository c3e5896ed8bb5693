import {
  GraphQLBoolean,
  GraphQLFloat,
  GraphQLID,
  GraphQLInputObjectType,
  GraphQLInt,
  GraphQLScalarType,
  GraphQLSchema,
  GraphQLString,
  type GraphQLType,
  getNamedType,
  isInputObjectType,
  isInputType,
  isInterfaceType,
  isIntrospectionType,
  isObjectType,
  isOutputType,
  Kind,
  parseType,
  typeFromAST,
  valueFromASTUntyped,
} from 'graphql';

const SCALAR_LITERALS: readonly Kind[] = [Kind.INT, Kind.FLOAT, Kind.STRING, Kind.BOOLEAN];

/**
 * Makes the built-in scalars of a newly built schema take any number, string or boolean, for the upstream to judge.
 * Introspection shares `String` and `Boolean` with every schema, so those two are lenient only in a second schema,
 * which the meter checks variables against.
 */
export function withLenientScalars(schema: GraphQLSchema): GraphQLSchema {
  makeLenient(schema, [GraphQLInt, GraphQLFloat, GraphQLID]);

  const lenientInputs = new GraphQLSchema({ directives: [], assumeValid: true });
  for (const type of Object.values(schema.getTypeMap()).filter(isInputType)) {
    lenientInputs.getTypeMap()[type.name] = isInputObjectType(type)
      ? new GraphQLInputObjectType(type.toConfig())
      : type;
  }
  makeLenient(lenientInputs, [GraphQLString, GraphQLBoolean]);
  return new GraphQLSchema({ ...schema.toConfig(), extensions: { ...schema.extensions, lenientInputs } });
}

/** It changes the schema in place, because graphql builds none that defines a built-in scalar again. */
function makeLenient(schema: GraphQLSchema, scalars: readonly GraphQLScalarType[]): void {
  const types = schema.getTypeMap();
  for (const scalar of scalars) if (types[scalar.name]) types[scalar.name] = lenient(scalar);

  function current(type: GraphQLType): GraphQLType | undefined {
    const named = getNamedType(type);
    return types[named.name] === named ? type : typeFromAST(schema, parseType(String(type)));
  }
  // The types of introspection belong to every schema in the process.
  const outputs = Object.values(types)
    .filter((type) => isObjectType(type) || isInterfaceType(type))
    .filter((type) => !isIntrospectionType(type))
    .flatMap((type) => Object.values(type.getFields()));
  for (const field of outputs) {
    const type = current(field.type);
    if (isOutputType(type)) field.type = type;
  }
  const inputs = [
    ...outputs.flatMap(({ args }) => args),
    ...schema.getDirectives().flatMap(({ args }) => args),
    ...Object.values(types)
      .filter(isInputObjectType)
      .flatMap((type) => Object.values(type.getFields())),
  ];
  for (const input of inputs) {
    const type = current(input.type);
    if (isInputType(type)) input.type = type;
  }
}

function lenient(scalar: GraphQLScalarType): GraphQLScalarType {
  return new GraphQLScalarType({
    ...scalar.toConfig(),
    parseValue: (value) => (typeof value === 'object' ? scalar.parseValue(value) : value),
    parseLiteral: (node) =>
      SCALAR_LITERALS.includes(node.kind) ? valueFromASTUntyped(node) : scalar.parseLiteral(node),
  });
}
