import DataLoader from 'dataloader';
import type { Database } from '../../platform/database/database.ts';
import type { ViewerId } from './rules.ts';

/** Who is reading, for the length of one request. */
export interface Viewer {
  readonly db: Database;
  readonly id: ViewerId;
}

export interface Member extends Viewer {
  readonly id: number;
}

/**
 * A row as one viewer sees it. Its fields are read as that viewer too, which is how the `user` of a
 * `logIn` is the new member's own view while the rest of the request stays anonymous.
 */
export type Seen<Row> = Row & { readonly viewer: Viewer };

export function seenBy<Row extends object>(viewer: Viewer, row: Row): Seen<Row> {
  return Object.assign(row, { viewer });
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
  select: (viewer: Viewer, keys: readonly Key[]) => Promise<Row[]>,
  keyOf: (row: Row) => Key,
): (viewer: Viewer, key: Key) => Promise<Seen<Row> | null> {
  return batched(async (viewer, keys) => {
    const rows = new Map((await select(viewer, keys)).map((row) => [keyOf(row), seenBy(viewer, row)]));
    return (key) => rows.get(key) ?? null;
  });
}
