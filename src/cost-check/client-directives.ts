import { type ASTNode, type DirectiveNode, type GraphQLSchema, type ValueNode, visit } from 'graphql';

/** Clients take these out before they send a document. urql's start with an underscore. */
const APOLLO_AND_URQL = /^(connection|client|export|nonreactive|unmask|_\w+)$/;
const RELAY = new Set(
  `alias appendEdge appendNode assignable catch dangerously_unaliased_fixme deleteEdge deleteRecord inline match
  module no_inline preloadable prependEdge prependNode raw_response_type refetchable relay relay_test_operation
  required stream_connection throwOnFieldError waterfall`.split(/\s+/),
);
/** No declaration can describe these, because they take any argument. */
const FRAGMENT_ARGUMENTS = /^(arguments|argumentDefinitions)$/;
/** A server that has these need not declare them in its SDL. */
const INCREMENTAL = /^(defer|stream)$/;

export function directiveOf(
  { directives }: { readonly directives?: readonly DirectiveNode[] },
  name: string,
): DirectiveNode | undefined {
  return directives?.find((directive) => directive.name.value === name);
}

/** The arguments of a directive or a field, by name. */
export function argumentsOf(node: Pick<DirectiveNode, 'arguments'> | undefined): Map<string, ValueNode> {
  return new Map(node?.arguments?.map(({ name, value }) => [name.value, value]));
}

/** Takes out the fields that the client resolves itself. */
export function withoutClientFields<Node extends ASTNode>(node: Node, schema: GraphQLSchema): Node {
  return visit(node, {
    Field(field) {
      if (directiveOf(field, 'client') && !schema.getDirective('client')) return null;
      // Relay's `__id` may be all that is selected, so a free field takes its place.
      return field.name.value === '__id'
        ? { ...field, name: { ...field.name, value: '__typename' } }
        : undefined;
    },
  });
}

export function withoutClientDirectives<Node extends ASTNode>(node: Node, schema: GraphQLSchema): Node {
  return visit(node, {
    Directive({ name: { value: name } }) {
      const isKnown = APOLLO_AND_URQL.test(name) || RELAY.has(name) || INCREMENTAL.test(name);
      return FRAGMENT_ARGUMENTS.test(name) || (isKnown && !schema.getDirective(name)) ? null : undefined;
    },
  });
}
