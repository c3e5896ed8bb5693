import { z } from 'zod';
import { InputError } from './errors.ts';

export const GRAPHQL_INT_MAX = 2 ** 31 - 1;
/** The longest duration that a setting may have. `setTimeout` overflows at about 25 days. */
const WEEK_SECONDS = 604_800;

export const count = z.int().min(0).max(GRAPHQL_INT_MAX);

export const seconds = z.number().positive().max(WEEK_SECONDS);

/** A section that may be empty. YAML reads a key as null when all the lines beneath it are commented out. */
export function section<Schema extends z.ZodType>(schema: Schema, empty: unknown = {}) {
  return z.preprocess((value) => value ?? empty, schema);
}

/** Validates settings. Throws an `InputError` that lists every invalid key. */
export function parseSettings<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  source: string,
  lineOf: (path: readonly PropertyKey[]) => number | undefined = () => undefined,
) {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  function problem(path: readonly PropertyKey[], message: string): string {
    const line = lineOf(path);
    return `${line ? `line ${line}: ` : ''}${path.join('.') || 'the top level'}: ${message}`;
  }
  const problems = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => problem([...issue.path, key], 'unknown setting'))
      : problem(issue.path, issue.message.replace(/^Invalid input: /, '')),
  );
  throw new InputError([`Invalid settings in ${source}:`, ...problems].join('\n  '));
}

export type Variables = Readonly<Record<string, string | undefined>>;

/** An empty variable counts as unset. */
export function parseVariables<Schema extends z.ZodType>(schema: Schema, variables: Variables) {
  const set = Object.fromEntries(Object.entries(variables).filter(([, value]) => value));
  return parseSettings(schema, set, 'the environment');
}
