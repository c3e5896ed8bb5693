import DataLoader from 'dataloader';
import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { prepared, type Select } from '../../platform/database/prepared.ts';
import type { ViewerId } from './rules.ts';

/** Who is reading, for the length of one request. */
export interface Viewer {
  readonly db: Database;
  /** Null for an anonymous visitor. */
  readonly id: number | null;
}

export interface Member extends Viewer {
  readonly id: number;
}

/**
 * A row as one viewer sees it. Its fields are read as that viewer too, which is how the `user` of a
 * `logIn` is the new member's own view while the rest of the request stays anonymous.
 */
export type Seen<Row> = Row & { readonly viewer: Viewer };

/** Selects the rows for a batch of keys. `isWanted` tests a column against them. */
type BatchSelect<Row> = (db: Database, viewerId: ViewerId, isWanted: (key: SQLWrapper) => SQL) => Select<Row>;

export function seenBy<Row extends object>(viewer: Viewer, row: Row): Seen<Row> {
  return Object.assign(row, { viewer });
}

/** The viewer in a prepared statement, which is given `viewer` among its values. */
export function viewerPlaceholder(isMember: boolean): ViewerId {
  return isMember ? sql`${sql.placeholder('viewer')}::bigint` : null;
}

/** Joins the calls that one viewer makes in one tick into a single `fetch`, which answers a key at a time. */
export function batched<Key, Value>(
  fetch: (viewer: Viewer, keys: readonly Key[]) => Promise<(key: Key) => Value>,
): (viewer: Viewer, key: Key) => Promise<Value> {
  const loaders = new WeakMap<Viewer, DataLoader<Key, Value>>();
  return (viewer, key) => {
    let loader = loaders.get(viewer);
    if (!loader) {
      // With no cache, a field read after a mutation cannot be stale.
      loader = new DataLoader(async (keys) => keys.map(await fetch(viewer, [...new Set(keys)])), {
        cache: false,
      });
      loaders.set(viewer, loader);
    }
    return loader.load(key);
  };
}

/** A batched lookup of one row by a unique key. A row that `select` leaves out is null. */
export function lookup<Key, Row extends object>(
  select: BatchSelect<Row>,
  keyOf: (row: Row) => Key,
): (viewer: Viewer, key: Key) => Promise<Seen<Row> | null> {
  const statement = prepared((db, isMember: boolean) =>
    select(db, viewerPlaceholder(isMember), (key) => sql`${key} = any(${sql.placeholder('keys')})`),
  );
  return batched(async (viewer, keys) => {
    const found = await statement(viewer.db, [viewer.id !== null], { viewer: viewer.id, keys });
    const rows = new Map(found.map((row) => [keyOf(row), seenBy(viewer, row)]));
    return (key) => rows.get(key) ?? null;
  });
}
