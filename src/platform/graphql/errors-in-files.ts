import { GraphQLError } from 'graphql';
import { InputError } from '../errors.ts';

/** "file:line:column: message", for an error in a `Source` that is named for its file. */
export function placed({ source, locations, message }: GraphQLError, fallback: string): string {
  const [location] = locations ?? [];
  return `${source && location ? `${source.name}:${location.line}:${location.column}` : fallback}: ${message}`;
}

/** Runs what reads a file's GraphQL, and blames the file for its errors. */
export function blaming<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Error) || error instanceof InputError) throw error;
    throw new InputError(error instanceof GraphQLError ? placed(error, path) : `${path}: ${error.message}`);
  }
}
