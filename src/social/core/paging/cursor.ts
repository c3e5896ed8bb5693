import { z } from 'zod';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { withoutStack } from '../../../utils/without-stack.ts';

/** Rows get their time from the database's clock, but cursors are checked against this process's. */
const CLOCK_SKEW_MS = 60_000;
/** Room for the longest name of a coffee. Decoding takes time, and many aliases can share one variable. */
const MAX_CURSOR_LENGTH = 2048;

/** A position in a sorted list: the sort value, and the id that breaks ties. */
export type Position = readonly [rank: string | number, id: string | number];

/** What a list is sorted by, and so what its cursors may hold. */
export interface Ordering {
  readonly by: 'time' | 'name';
  readonly direction: 'asc' | 'desc';
  readonly position: z.ZodType<Position>;
}

const pastTime = z
  .int()
  .min(0)
  .refine((time) => time <= Date.now() + CLOCK_SKEW_MS);

export const NEWEST_FIRST: Ordering = {
  by: 'time',
  direction: 'desc',
  position: z.tuple([pastTime, z.int().min(0)]),
};
export const OLDEST_FIRST: Ordering = { ...NEWEST_FIRST, direction: 'asc' };

export function byName(name: z.ZodType<string>, id: z.ZodType<Position[1]>): Ordering {
  return { by: 'name', direction: 'asc', position: z.tuple([name, id]) };
}

export function encodeCursor(kind: string, position: Position): string {
  return Buffer.from(JSON.stringify([kind, ...position])).toString('base64url');
}

/** `field` names the input that held the cursor, for the error. */
export function decodeCursor(
  kind: string,
  ordering: Pick<Ordering, 'position'>,
  cursor: string,
  field: string,
): Position {
  const { data: position } = ordering.position.safeParse(partsOf(cursor).slice(1));
  // Re-encoding checks the cursor's kind, and catches characters that the base64 decoder ignored.
  if (position && encodeCursor(kind, position) === cursor) return position;
  throw fieldError('INVALID_CURSOR', `"${field}" must be a cursor that this list returned.`, field);
}

function partsOf(cursor: string): unknown[] {
  if (cursor.length > MAX_CURSOR_LENGTH) return [];
  try {
    return [withoutStack(() => JSON.parse(Buffer.from(cursor, 'base64url').toString()))].flat();
  } catch {
    return [];
  }
}
