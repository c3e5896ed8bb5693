import { and, eq, sum } from 'drizzle-orm';
import { batch, lookup } from '../visibility/batched.ts';
import { isOwner } from '../visibility/rules.ts';
import type { Seen } from '../visibility/viewer.ts';
import { type Counter, EXACT_UP_TO } from './commands.ts';
import { countChanges } from './tables.ts';

/** Reads a count, including the viewer's own changes that have not been applied yet. */
export function countAsSeen({ name }: Counter) {
  const findOwnChanges = lookup('bigint', (select, viewerId) =>
    select({ change: sum(countChanges.change).mapWith(Number) }, countChanges, countChanges.rowId)
      .where(and(isOwner(viewerId, countChanges.memberId), eq(countChanges.counter, name)))
      .groupBy(batch.ordinal),
  );
  return ({ viewer, id }: Seen<{ id: number }>, stored: number) =>
    stored <= EXACT_UP_TO || viewer.id === null
      ? stored
      : findOwnChanges(viewer, id).then((own) => stored + (own?.change ?? 0));
}
