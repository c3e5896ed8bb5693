import { and, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Ordering, Position } from './cursor.ts';

/** The rows of a list. `where` must include the visibility rule, so that hidden rows do not shorten pages. */
export interface Listing {
  readonly from: SQLWrapper;
  readonly where: readonly SQL[];
  readonly rank: SQLWrapper;
  readonly id: SQLWrapper;
}

/** The rows of a query that selects `rank` and `id`, and has applied the visibility rule itself. */
export function listingOf(entries: SQL): Listing {
  return { from: sql`(${entries}) entry`, where: [], rank: sql`entry.rank`, id: sql`entry.id` };
}

export interface Slice {
  readonly size: number;
  readonly after: Position | undefined;
  readonly before: Position | undefined;
  /** Whether the page is the last rows between the cursors, and not the first. */
  readonly isBackward: boolean;
}

/** The parts of a slice that change the SQL text. The other parts are passed as parameters. */
export type SliceShape = readonly [
  hasAfter: boolean,
  hasBefore: boolean,
  isBackward: boolean,
  ceiling: number,
];

/** Writes the SQL for one slice of a list. */
export interface Slicer {
  /** One more than the page holds, to learn whether another page follows. */
  readonly limit: SQLWrapper;
  readonly isBackward: boolean;
  /** Whether a row is between the slice's cursors. */
  isPastCursor(rank: SQLWrapper, id: SQLWrapper): SQL;
  /** The `rank` and `id` of the listing's rows in the slice. A backward slice starts from its end. */
  rowsOf(listing: Listing): SQL;
}

export function shapeOf({ size, after, before, isBackward }: Slice): SliceShape {
  return [
    after !== undefined,
    before !== undefined,
    isBackward,
    2 ** Math.ceil(Math.log2(Math.max(8, size + 1))),
  ];
}

export function valuesOf({ by }: Ordering, { size, after, before }: Slice) {
  const toColumnValue = (rank: Position[0]) => (by === 'time' ? new Date(rank).toISOString() : String(rank));
  return {
    limit: size + 1,
    afterRank: after && toColumnValue(after[0]),
    afterId: after?.[1],
    beforeRank: before && toColumnValue(before[0]),
    beforeId: before?.[1],
  };
}

export function slicerFor(
  ordering: Ordering,
  [hasAfter, hasBefore, isBackward, ceiling]: SliceShape,
): Slicer {
  const limit = sql`${sql.placeholder('limit')}::int`;
  const follows = sql.raw(ordering.direction === 'asc' ? '>' : '<');
  const after = sql`(${sql.placeholder('afterRank')}, ${sql.placeholder('afterId')})`;
  const before = sql`(${sql.placeholder('beforeRank')}, ${sql.placeholder('beforeId')})`;
  const isPastCursor: Slicer['isPastCursor'] = (rank, id) =>
    and(
      hasAfter ? sql`(${rank}, ${id}) ${follows} ${after}` : undefined,
      hasBefore ? sql`${before} ${follows} (${rank}, ${id})` : undefined,
    ) ?? sql`true`;
  const reading = isBackward ? reversed(ordering) : ordering;
  return {
    limit,
    isBackward,
    isPastCursor,
    rowsOf({ from, where, rank, id }) {
      // With a parameter as the limit, PostgreSQL plans for a tenth of the table. The constant corrects that.
      return sql`select * from (select ${rank} as rank, ${id} as id from ${from} where ${and(...where, isPastCursor(rank, id))}
        order by ${sortOrder(reading, rank, id)} limit ${sql.raw(String(ceiling))}) sorted limit ${limit}`;
    },
  };
}

function reversed(ordering: Ordering): Ordering {
  return { ...ordering, direction: ordering.direction === 'asc' ? 'desc' : 'asc' };
}

export function sortOrder({ direction }: Ordering, rank: SQLWrapper, id: SQLWrapper): SQL {
  return sql`${rank} ${sql.raw(direction)}, ${id} ${sql.raw(direction)}`;
}
