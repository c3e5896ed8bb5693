import DataLoader from 'dataloader';
import { eq, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { PgTable, SelectedFields } from 'drizzle-orm/pg-core';
import type { Database } from '../../../platform/database/database.ts';
import { prepared, type Select } from '../../../platform/database/prepared.ts';
import type { Release } from '../../../utils/concurrency-counter.ts';
import type { ViewerId } from './rules.ts';
import { type Seen, seenBy, type Viewer } from './viewer.ts';

// A statement costs far more than a row. So one statement serves all lookups of the same kind that requests
// make in one turn of the event loop. Each entry of the batch carries its own viewer into the SQL.

export type KeyOfType = { bigint: number; text: string };

/** The columns of `entryRows`. `ordinal` counts from 1. */
export const batch = { key: sql`batch.key`, ordinal: sql<number>`batch.ordinal::int` };

export function entryViewer(isMember: boolean): ViewerId {
  return isMember ? sql`batch.viewer` : null;
}

/** The subqueries hide the arrays' length. If PostgreSQL saw it, it would plan every call again. */
export function entryRows(keyType: keyof KeyOfType): SQL {
  return sql`unnest((select ${sql.placeholder('viewers')}::bigint[]), (select ${sql.placeholder('keys')}::${sql.raw(keyType)}[]))
    with ordinality batch (viewer, key, ordinal)`;
}

/** The values that `entryRows` takes. */
export function valuesOfEntries<Key>(entries: readonly BatchEntry<Key>[]) {
  return { viewers: entries.map(({ viewer }) => viewer.id ?? 0), keys: entries.map(({ key }) => key) };
}

/** Selects `columns` from the rows of `table` whose `key` is one of the batch's. */
function selectByKeyIn(db: Database, entries: SQL) {
  return <Columns extends SelectedFields>(columns: Columns, table: PgTable, key: SQLWrapper) =>
    db
      .select({ ...columns, ordinal: batch.ordinal })
      .from(table)
      .innerJoin(entries, eq(key, batch.key));
}

/** One row by a unique key, or null. `query` calls `select`, and adds its own conditions. */
export function lookup<KeyType extends keyof KeyOfType, Row extends { readonly ordinal: number }>(
  keyType: KeyType,
  query: (select: ReturnType<typeof selectByKeyIn>, viewerId: ViewerId) => Select<Row>,
): (viewer: Viewer, key: KeyOfType[KeyType]) => Promise<Seen<Omit<Row, 'ordinal'>> | null> {
  const statement = prepared((db, isMember: boolean) =>
    query(selectByKeyIn(db, entryRows(keyType)), entryViewer(isMember)),
  );
  const load = batched(async (db, isMember, entries: readonly BatchEntry<KeyOfType[KeyType]>[]) => {
    const rows = await statement(db, [isMember], valuesOfEntries(entries));
    const byOrdinal = new Map(rows.map((row) => [row.ordinal, row]));
    return entries.map(({ viewer }, index) => {
      const row = byOrdinal.get(index + 1);
      return row ? seenBy(viewer, row) : null;
    });
  });
  return (viewer, key) => load({ viewer, key });
}

const LOADER_OPTIONS = {
  batchScheduleFn: setImmediate,
  maxBatchSize: 10_000,
  cacheKeyFn: ({ viewer, key }: BatchEntry<unknown>) => `${viewer.id} ${key}`,
};

export interface BatchEntry<Key> {
  readonly viewer: Viewer;
  readonly key: Key;
}

interface OpenBatch<Entry, Value> {
  readonly loader: DataLoader<Entry, Value, string>;
  /** The statement takes one slot from the share of each client that has entries in it. */
  readonly slots: Map<string, Release>;
}

/**
 * Calls `answer` with the distinct entries of one turn of the event loop. Members and visitors are batched
 * separately. Nothing is cached, so a field that is read after a mutation cannot be stale.
 */
export function batched<Entry extends BatchEntry<unknown>, Value>(
  answer: (db: Database, isMember: boolean, entries: readonly Entry[], first: Entry) => Promise<Value[]>,
  kindOf: (entry: Entry) => string = () => '',
): (entry: Entry) => Promise<Value> {
  const byDatabase = new WeakMap<Database, Map<string, OpenBatch<Entry, Value>>>();
  /** A client's entries of one kind wait for one slot together, so that they still make one statement. */
  const turns = new Map<string, Promise<unknown>>();

  function openBatch(kind: string, first: Entry): OpenBatch<Entry, Value> {
    const { db, id } = first.viewer;
    const batches = byDatabase.get(db) ?? new Map<string, OpenBatch<Entry, Value>>();
    let open = batches.get(kind);
    if (!open) {
      const slots = new Map<string, Release>();
      const loader = new DataLoader<Entry, Value, string>((entries) => {
        batches.delete(kind);
        return answer(db, id !== null, entries, first).finally(() => {
          for (const release of slots.values()) release();
          slots.clear();
        });
      }, LOADER_OPTIONS);
      open = { loader, slots };
      byDatabase.set(db, batches.set(kind, open));
    }
    return open;
  }

  return function load(entry): Promise<Value> {
    const { db, id, share } = entry.viewer;
    const kind = (id === null ? 'visitors' : 'members') + kindOf(entry);
    if (!share || byDatabase.get(db)?.get(kind)?.slots.has(share.payerId))
      return openBatch(kind, entry).loader.load(entry);

    const line = `${kind} ${share.payerId}`;
    const turn = turns.get(line);
    if (turn) return turn.then(() => load(entry));

    const slot = share.acquire();
    const hold = (release: Release) => openBatch(kind, entry).slots.set(share.payerId, release);
    if (slot instanceof Promise)
      turns.set(
        line,
        slot.then(hold).finally(() => turns.delete(line)),
      );
    else hold(slot);
    return load(entry);
  };
}
