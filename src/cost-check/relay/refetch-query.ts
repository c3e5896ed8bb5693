import {
  type FragmentDefinitionNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  Kind,
  type OperationDefinitionNode,
  parse,
  print,
  visit,
} from 'graphql';
import { argumentsOf, directiveOf } from '../client-directives.ts';
import { argumentDefinitionsOf } from './fragment-arguments.ts';

/** The query that Relay makes of a `@refetchable` fragment, to fetch it again or to fetch its next page. */
export function refetchQuery(
  fragment: FragmentDefinitionNode,
  schema: GraphQLSchema,
): OperationDefinitionNode {
  const directive = directiveOf(fragment, 'refetchable');
  const queryName = argumentsOf(directive).get('queryName');
  const own = argumentDefinitionsOf(fragment).filter(({ isProvided }) => !isProvided);
  const variables = own.map(
    ({ name, type, defaultValue }) => `$${name}: ${type}${defaultValue ? ` = ${print(defaultValue)}` : ''}`,
  );
  const passed = own.map(({ name }) => `${name}: $${name}`);
  const spread = `...${fragment.name.value} @arguments${inParentheses(passed)}`;
  const selection = fromRoot(spread, fragment.typeCondition.name.value, schema);
  const query =
    queryName?.kind === Kind.STRING &&
    parseQuery(`query ${queryName.value}${inParentheses(variables)} { ${selection} }`);
  if (!query) {
    const message = '@refetchable needs a valid "queryName", and valid types in @argumentDefinitions.';
    throw new GraphQLError(message, { nodes: directive });
  }
  // A mistake in the query is shown at the directive that asks for it.
  return visit(query, { leave: (node) => ({ ...node, loc: directive?.loc }) });
}

function fromRoot(spread: string, type: string, schema: GraphQLSchema): string {
  const root = schema.getQueryType();
  if (type === root?.name) return spread;
  if (type === 'Viewer') return `viewer { ${spread} }`;
  const field = root?.getFields().node ?? root?.getFields()[`fetch__${type}`];
  return `${field?.name ?? 'node'}(${field?.args[0]?.name ?? 'id'}: $id) { ${spread} }`;
}

function parseQuery(text: string) {
  try {
    return getOperationAST(parse(text));
  } catch {
    return undefined;
  }
}

const inParentheses = (items: readonly string[]) => (items.length > 0 ? `(${items.join(', ')})` : '');
