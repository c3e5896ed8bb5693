import { and, eq, inArray, lte, type SQL, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { isAnyOf } from '../../../platform/database/sql.ts';
import { type JobHandler, periodic } from '../../../platform/jobs/kinds.ts';
import type { Effects } from '../events/effects.ts';
import { nightlySweep } from '../sweep.ts';
import { comments, likes, posts, reposts } from '../tables/content.ts';
import { follows, users } from '../tables/people.ts';
import { countChanges } from './tables.ts';

const APPLY_EVERY_SECONDS = 5;

export const EXACT_UP_TO = 1000;

/** `counted` selects the rows that the column counts. */
export const COUNTERS = {
  likes: {
    name: 'likes',
    table: posts,
    key: 'likeCount',
    column: posts.likeCount,
    counted: sql`${likes} where ${likes.postId} = ${posts.id}`,
  },
  comments: {
    name: 'comments',
    table: posts,
    key: 'commentCount',
    column: posts.commentCount,
    counted: sql`${comments} where ${comments.postId} = ${posts.id} and ${comments.status} = 'published'`,
  },
  reposts: {
    name: 'reposts',
    table: posts,
    key: 'repostCount',
    column: posts.repostCount,
    counted: sql`${reposts} where ${reposts.postId} = ${posts.id}`,
  },
  followers: {
    name: 'followers',
    table: users,
    key: 'followerCount',
    column: users.followerCount,
    counted: sql`${follows} where ${follows.followeeId} = ${users.id} and ${follows.accepted}`,
  },
} as const;

export type Counter = (typeof COUNTERS)[keyof typeof COUNTERS];

/** Adds `change` once per occurrence of an id. Changes to large counts wait for `applyChanges`. */
export async function addToCounts(
  tx: Database,
  counter: Counter,
  rowIds: readonly number[],
  change: number,
  memberId: number,
): Promise<void> {
  if (rowIds.length === 0) return;
  const { name, table, key, column } = counter;
  const small = tx
    .select({ id: table.id })
    .from(table)
    .where(and(isAnyOf(table.id, rowIds), lte(column, EXACT_UP_TO)))
    .orderBy(table.id)
    .for('no key update');
  const updated = await tx
    .update(table)
    .set({
      [key]: sql`${column} + ${change} * cardinality(array_positions(${sql.param(rowIds)}::bigint[], ${table.id}))`,
    })
    .where(inArray(table.id, small))
    .returning({ id: table.id });
  const done = new Set(updated.map(({ id }) => id));
  const later = rowIds
    .filter((id) => !done.has(id))
    .map((rowId) => ({ counter: name, rowId, change, memberId }));
  if (later.length > 0) await tx.insert(countChanges).values(later);
}

function applyChanges(tx: Database, counter: Counter): Promise<void> {
  const taken = tx.delete(countChanges).where(eq(countChanges.counter, counter.name)).returning();
  return adjust(
    tx,
    counter,
    sql`with taken as (${taken.getSQL()})`,
    sql`select row_id as id, sum(change) as change from taken group by row_id`,
  );
}

/** Corrects counts by adding the difference. Setting them would lose a like made in the meantime. */
function reconcile(tx: Database, counter: Counter, rowIds: readonly number[]): Promise<void> {
  const { name, table, column, counted } = counter;
  const waiting = sql`select coalesce(sum(${countChanges.change}), 0) from ${countChanges}
    where ${countChanges.counter} = ${name} and ${countChanges.rowId} = ${table.id}`;
  const drifts = sql`select ${table.id}, (select count(*) from ${counted}) - (${waiting}) - ${column} as change
    from ${table} where ${isAnyOf(table.id, rowIds)}`;
  return adjust(tx, counter, sql`with drifts as materialized (${drifts})`, sql`select * from drifts`);
}

async function adjust(tx: Database, { table, column }: Counter, prelude: SQL, changes: SQL): Promise<void> {
  await tx.execute(sql`${prelude} update ${table} set ${sql.identifier(column.name)} = ${column} + adjustment.change
    from (${changes}) adjustment where ${table.id} = adjustment.id and adjustment.change <> 0`);
}

export function counterJobs({ jobs }: Effects): JobHandler[] {
  const counters = Object.values(COUNTERS);
  return [
    periodic('counters.apply', 'atomic', APPLY_EVERY_SECONDS, async (tx) => {
      for (const counter of counters) await applyChanges(tx, counter);
    }),
    ...counters.flatMap((counter) =>
      nightlySweep(jobs, `counters.reconcile.${counter.name}`, counter.table, (tx, ids) =>
        reconcile(tx, counter, ids),
      ),
    ),
  ];
}
