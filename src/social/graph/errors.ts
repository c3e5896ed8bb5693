import type { GraphQLError } from 'graphql';
import { fieldError } from '../../platform/graphql/errors.ts';

/** The same whether the thing is missing or hidden. */
export function notFound(
  thing: 'member' | 'post' | 'comment' | 'follow request' | 'follow' | 'notification',
): GraphQLError {
  return fieldError('NOT_FOUND', `There is no such ${thing}.`);
}
