import { type SQL, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { prepared, type Select, type Values } from '../../platform/database/prepared.ts';
import type { ViewerId } from '../visibility/rules.ts';
import { batched, type Seen, seenBy, type Viewer, viewerPlaceholder } from '../visibility/viewer.ts';
import { decodeCursor, encodeCursor, type Ordering } from './cursor.ts';
import {
  type Listing,
  type Slice,
  type Slicer,
  type SliceShape,
  shapeOf,
  slicerFor,
  sortOrder,
  valuesOf,
} from './listing.ts';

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

/** A type that can be listed. */
export interface Listable<Row> {
  readonly kind: string;
  readonly ordering: Ordering;
  /** Joins the type's table to the rows that a listing picked, on `pick.id`. */
  select(db: Database, viewerId: ViewerId, picks: SQL): { orderBy(order: SQL): Select<Picked<Row>> };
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

type KeyOfType = { bigint: number; text: string };
type Identified = { readonly id: string | number };

/** A list that has no parent. `values` fills the listing's own placeholders. */
export function rootPages<Row extends Identified>(
  type: Listable<Row>,
  listingFor: (viewerId: ViewerId, slicer: Slicer) => Listing,
  { isPlannedEachTime = false } = {},
): (viewer: Viewer, args: PageArguments, values?: Values) => Promise<Page<Seen<Row>>> {
  const fetchSlice = sliceStatement(type, isPlannedEachTime, (viewerId, slicer) => {
    return sql`(select 1 as list, page.* from (${slicer.rowsOf(listingFor(viewerId, slicer))}) page) pick`;
  });
  return async (viewer, args, values = {}) => {
    const slice = sliceOf(type, args);
    return pageOf(type, viewer, slice, await fetchSlice(viewer, slice, values));
  };
}

/** A list that each parent has. One statement fetches a page for all the parents that ask for the same slice. */
export function nestedPages<Row extends Identified, KeyType extends keyof KeyOfType>(
  type: Listable<Row>,
  keyType: KeyType,
  listingFor: (viewerId: ViewerId, parentKey: SQL) => Listing,
): (viewer: Viewer, parentKey: KeyOfType[KeyType], args: PageArguments) => Promise<Page<Seen<Row>>> {
  type Key = KeyOfType[KeyType];
  interface Wanted {
    readonly parentKey: Key;
    readonly slice: Slice;
  }

  const fetchLists = sliceStatement(type, false, (viewerId, slicer) => {
    return sql`(select parent.list::int, page.*
      from unnest(${sql.placeholder('keys')}::${sql.raw(keyType)}[]) with ordinality parent (key, list)
      cross join lateral (${slicer.rowsOf(listingFor(viewerId, sql`parent.key`))}) page) pick`;
  });

  async function fetchSlice(viewer: Viewer, slice: Slice, parentKeys: readonly Key[]) {
    const byList = groupBy(await fetchLists(viewer, slice, { keys: parentKeys }), (picked) => picked.list);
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

function sliceStatement<Row>(
  type: Listable<Row>,
  isPlannedEachTime: boolean,
  picksFor: (viewerId: ViewerId, slicer: Slicer) => SQL,
): (viewer: Viewer, slice: Slice, values: Values) => Promise<Picked<Row>[]> {
  function build(db: Database, isMember: boolean, ...shape: SliceShape) {
    const viewerId = viewerPlaceholder(isMember);
    const picks = picksFor(viewerId, slicerFor(type.ordering, shape));
    return type.select(db, viewerId, picks).orderBy(sortOrder(type.ordering, sql`pick.rank`, pick.id));
  }
  const statement = prepared(build);
  return ({ db, id }, slice, values) => {
    const shape: Parameters<typeof statement>[1] = [id !== null, ...shapeOf(slice)];
    const filled = { ...values, ...valuesOf(type.ordering, slice), viewer: id };
    return isPlannedEachTime ? build(db, ...shape).execute(filled) : statement(db, shape, filled);
  };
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
