import { GraphQLError } from 'graphql';

const SUGGESTION = ' Did you mean ';

/** graphql's suggestions name the schema's parts. An error with a path is a resolver's own. */
export function hasSuggestion({ message, path }: GraphQLError): boolean {
  return !path && message.endsWith('?') && message.includes(SUGGESTION);
}

/** It copies the error, because that is cached. */
export function withoutSuggestion(error: GraphQLError): GraphQLError {
  if (!hasSuggestion(error)) return error;
  const { message, source, positions, extensions } = error;
  return new GraphQLError(message.slice(0, message.lastIndexOf(SUGGESTION)), {
    source,
    positions,
    extensions,
  });
}
