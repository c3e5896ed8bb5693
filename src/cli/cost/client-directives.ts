import { type DocumentNode, type GraphQLSchema, visit } from 'graphql';

/** Apollo Client, Relay and urql take these out before they send a document. */
const FOR_THE_CLIENT =
  /^(connection|client|export|nonreactive|unmask|relay|required|catch|throwOnFieldError|refetchable|inline|_\w+)$/;
/** A server that has these need not declare them in its SDL. */
const INCREMENTAL = /^(defer|stream)$/;

/** The document as a server would get it. */
export function asSent(document: DocumentNode, schema: GraphQLSchema): DocumentNode {
  const isUndeclared = (name: string, kind: RegExp) => kind.test(name) && !schema.getDirective(name);
  return visit(document, {
    Field: ({ directives }) =>
      directives?.some(({ name }) => isUndeclared(name.value, /^client$/)) ? null : undefined,
    Directive: ({ name }) =>
      isUndeclared(name.value, FOR_THE_CLIENT) || isUndeclared(name.value, INCREMENTAL) ? null : undefined,
  });
}
