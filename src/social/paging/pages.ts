import { and, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { batched, type Seen, seenBy, type Viewer } from '../visibility/viewer.ts';
import { decodeCursor, encodeCursor, type Ordering, type Position } from './cursor.ts';

export const DEFAULT_PAGE_SIZE = 20;

export interface PageArguments {
  readonly first?: number | null | undefined;
  readonly after?: string | null | undefined;
}

export interface Edge<Row> {
  readonly node: Row;
  readonly cursor: () => string;
}

export interface Page<Row> {
  readonly edges: readonly Edge<Row>[];
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
}

/** Which rows a list holds. `where` must include who may see them, so that a page is full when more exist. */
export interface Listing {
  readonly from: SQLWrapper;
  readonly where: readonly SQL[];
  readonly rank: SQLWrapper;
  readonly id: SQLWrapper;
}

/** A type that can be listed. */
export interface Listable<Row> {
  readonly kind: string;
  readonly ordering: Ordering;
  /** Joins the type's table to the rows that a listing picked, on `pick.id`. */
  select(viewer: Viewer, picks: SQL, order: SQL): Promise<Picked<Row>[]>;
}

export interface Picked<Row> {
  readonly row: Row;
  readonly list: number;
  readonly rank: Date | string;
}

export const pick = {
  id: sql`pick.id`,
  list: sql<number>`pick.list`,
  name: sql<string>`pick.rank`,
  time: sql`pick.rank`.mapWith((value: string) => new Date(value)),
};

interface Slice {
  readonly size: number;
  readonly after: Position | undefined;
}

type KeyOfType = { bigint: number; text: string };
type Identified = { readonly id: string | number };

/** A page of a list that has no parent. */
export async function rootPage<Row extends Identified>(
  type: Listable<Row>,
  viewer: Viewer,
  listing: Listing,
  args: PageArguments,
): Promise<Page<Seen<Row>>> {
  const slice = sliceOf(type, args);
  const picks = sql`(select 1 as list, page.* from (${pickRows(type.ordering, listing, slice)}) page) pick`;
  return pageOf(type, viewer, slice, await selectPicked(type, viewer, picks));
}

/** A list that each parent has. One statement fetches a page for all the parents that ask for the same slice. */
export function nestedPages<Row extends Identified, KeyType extends keyof KeyOfType>(
  type: Listable<Row>,
  keyType: KeyType,
  listingFor: (viewer: Viewer, parentKey: SQL) => Listing,
): (viewer: Viewer, parentKey: KeyOfType[KeyType], args: PageArguments) => Promise<Page<Seen<Row>>> {
  type Key = KeyOfType[KeyType];
  interface Wanted {
    readonly parentKey: Key;
    readonly slice: Slice;
  }

  async function fetchSlice(viewer: Viewer, slice: Slice, parentKeys: readonly Key[]) {
    const rows = pickRows(type.ordering, listingFor(viewer, sql`parent.key`), slice);
    const picks = sql`(select parent.list::int, page.*
      from unnest(${sql.param(parentKeys)}::${sql.raw(keyType)}[]) with ordinality parent (key, list)
      cross join lateral (${rows}) page) pick`;
    const byList = groupBy(await selectPicked(type, viewer, picks), (picked) => picked.list);
    return new Map(parentKeys.map((key, index) => [key, byList.get(index + 1) ?? []]));
  }

  const load = batched<Wanted, Picked<Row>[]>(async (viewer, wanted) => {
    const sliceKey = ({ slice }: Wanted) => JSON.stringify(slice);
    const fetched = new Map(
      await Promise.all(
        [...groupBy(wanted, sliceKey)].map(async ([key, group]) => {
          const parentKeys = [...new Set(group.map(({ parentKey }) => parentKey))];
          return [key, await fetchSlice(viewer, group[0].slice, parentKeys)] as const;
        }),
      ),
    );
    return (one) => fetched.get(sliceKey(one))?.get(one.parentKey) ?? [];
  });

  return async (viewer, parentKey, args) => {
    const slice = sliceOf(type, args);
    return pageOf(type, viewer, slice, await load(viewer, { parentKey, slice }));
  };
}

/** The meter has refused a size out of bounds, and has priced a null one as the default. */
export function sliceOf({ kind, ordering }: Listable<unknown>, { first, after }: PageArguments): Slice {
  return {
    size: first ?? DEFAULT_PAGE_SIZE,
    after: after == null ? undefined : decodeCursor(kind, ordering, after),
  };
}

/** One row more than the page holds, to learn whether another page follows. */
function pickRows(ordering: Ordering, { from, where, rank, id }: Listing, { size, after }: Slice): SQL {
  const beyond = sql.raw(ordering.direction === 'asc' ? '>' : '<');
  const keyset = after && sql`(${rank}, ${id}) ${beyond} (${ordering.toColumnValue(after[0])}, ${after[1]})`;
  return sql`select ${rank} as rank, ${id} as id
    from ${from} where ${and(...where, keyset) ?? sql`true`} order by ${sortOrder(ordering, rank, id)} limit ${size + 1}`;
}

function selectPicked<Row>(type: Listable<Row>, viewer: Viewer, picks: SQL): Promise<Picked<Row>[]> {
  return type.select(viewer, picks, sortOrder(type.ordering, sql`pick.rank`, pick.id));
}

function sortOrder({ direction }: Ordering, rank: SQLWrapper, id: SQLWrapper): SQL {
  return sql`${rank} ${sql.raw(direction)}, ${id} ${sql.raw(direction)}`;
}

function pageOf<Row extends Identified>(
  { kind }: Listable<Row>,
  viewer: Viewer,
  { size, after }: Slice,
  picked: readonly Picked<Row>[],
): Page<Seen<Row>> {
  return {
    edges: picked.slice(0, size).map(({ row, rank }) => ({
      node: seenBy(viewer, row),
      cursor: () => encodeCursor(kind, [rank.valueOf(), row.id]),
    })),
    hasNextPage: picked.length > size,
    hasPreviousPage: after !== undefined,
  };
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
