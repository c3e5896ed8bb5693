import type { z } from 'zod';
import { InputError } from '../errors.ts';

/** Throws an `InputError` that names each key at fault. */
export function parseSettings<Schema extends z.ZodType>(schema: Schema, input: unknown, source: string) {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `${[...issue.path, key].join('.')}: unknown setting`)
      : `${issue.path.join('.') || 'the top level'}: ${issue.message.replace(/^Invalid input: /, '')}`,
  );
  throw new InputError([`Invalid settings in ${source}:`, ...problems].join('\n  '));
}
