import { z } from 'zod';

export const GRAPHQL_INT_MAX = 2 ** 31 - 1;
/** Well within what a timer can count. */
const WEEK_SECONDS = 604_800;

export const count = z.int().min(0).max(GRAPHQL_INT_MAX);

export const seconds = z.number().positive().max(WEEK_SECONDS);

/** A key with nothing beneath it, as when its lines are commented out, is null in YAML. */
export function section<Schema extends z.ZodType>(schema: Schema, empty: unknown = {}) {
  return z.preprocess((value) => value ?? empty, schema);
}
