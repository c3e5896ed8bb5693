import { and, eq, sum } from 'drizzle-orm';
import { isOwner } from '../visibility/rules.ts';
import { lookup, type Seen } from '../visibility/viewer.ts';
import { type Counter, EXACT_UP_TO } from './commands.ts';
import { countChanges } from './tables.ts';

/** Reads a count as its viewer should see it: with their own changes, even those not yet added up. */
export function countAsSeen({ name }: Counter) {
  const findOwnChanges = lookup(
    (db, viewerId, isWanted) =>
      db
        .select({ rowId: countChanges.rowId, change: sum(countChanges.change).mapWith(Number) })
        .from(countChanges)
        .where(
          and(
            isOwner(viewerId, countChanges.memberId),
            eq(countChanges.counter, name),
            isWanted(countChanges.rowId),
          ),
        )
        .groupBy(countChanges.rowId),
    (changes) => changes.rowId,
  );
  return ({ viewer, id }: Seen<{ id: number }>, stored: number) =>
    stored <= EXACT_UP_TO || viewer.id === null
      ? stored
      : findOwnChanges(viewer, id).then((own) => stored + (own?.change ?? 0));
}
