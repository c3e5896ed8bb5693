import { between, getTableName, type SQL, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { Database } from '../../platform/database/database.ts';
import { InputError } from '../../platform/errors.ts';
import { listPublicPosts } from '../content/changes/commands.ts';
import { postHashtags } from '../content/posts/tables.ts';
import { comments, likes, postChanges, posts, reposts } from '../core/tables/content.ts';
import { follows, users } from '../core/tables/people.ts';
import { addMissingCoffees, continueIds } from '../demo/save.ts';
import { rebuildInboxes } from '../feeds/timeline/inboxes.ts';
import { Sessions } from '../people/accounts/sessions.ts';
import { type SeedPlan, seedStatements } from './statements.ts';

const ROWS_PER_STATEMENT = 5000;

type Progress = (step: string, done: number, total: number) => void;

/** The data is loaded in one transaction, so an interrupted run leaves the database empty. */
export async function seed(
  db: Database,
  plan: SeedPlan & { readonly inboxSize: number },
  progress: Progress,
) {
  await db.transaction(async (tx) => {
    const assertEmpty = async () => {
      if ((await tx.select({ id: users.id }).from(users).limit(1)).length === 0) return;
      throw new InputError(
        'The database already has members. Seed an empty one: set DATABASE_URL or DATA_DIR.',
      );
    };
    // Check before locking too, because the lock would stall a live database.
    await assertEmpty();
    await tx.execute(sql`lock table ${users}`);
    await assertEmpty();
    await tx.execute(sql`set local maintenance_work_mem = '256MB'`);
    await tx.execute(sql`set local jit = off`);
    await loadGraph(tx, plan, progress);
  });
  await rebuildInboxes(db, plan.inboxSize, progress);
  progress('Statistics', 0, 1);
  await db.execute(sql`vacuum analyze`);

  const tables = Object.entries({ members: users, follows, posts, likes, comments, reposts });
  const counts = await Promise.all(
    tables.map(async ([name, table]) => [name, await db.$count(table)] as const),
  );
  return { counts: Object.fromEntries(counts), token: await new Sessions(db).issue(db, 1) };
}

async function loadGraph(tx: Database, plan: SeedPlan, progress: Progress): Promise<void> {
  const make = seedStatements(plan);
  const load = (step: string, table: PgTable, total: number, statement: (from: number, to: number) => SQL) =>
    bulkLoad(tx, table, async () => {
      for (let done = 0; done < total; done += ROWS_PER_STATEMENT) {
        progress(step, done, total);
        await tx.execute(statement(done + 1, Math.min(total, done + ROWS_PER_STATEMENT)));
      }
      progress(step, total, total);
    });
  const count = (table: PgTable, column: string, counted: PgTable, by: string) =>
    tx.execute(sql`update ${table} set ${sql.identifier(column)} = total
      from (select ${sql.identifier(by)} as key, count(*) as total from ${counted} group by 1) totals where id = key`);

  await addMissingCoffees(tx);
  await load('Members', users, plan.users, make.users);
  await load('Follows', follows, plan.users, make.follows);
  await count(users, 'follower_count', follows, 'followee_id');
  await load('Posts', posts, make.postCount, make.posts);
  await load('Hashtags', postHashtags, make.postCount, make.hashtags);
  await load('Post changes', postChanges, make.postCount, (from, to) =>
    listPublicPosts(between(posts.id, from, to)),
  );
  await load('Likes', likes, make.postCount, make.likes);
  await count(posts, 'like_count', likes, 'post_id');
  await load('Comments', comments, make.postCount, make.comments);
  await count(posts, 'comment_count', comments, 'post_id');
  await load('Reposts', reposts, make.repostCount, make.reposts);
  await count(posts, 'repost_count', reposts, 'post_id');
  await continueIds(tx);
}

/** Drops a table's indexes and foreign keys, loads it, and recreates them, which is many times faster. */
async function bulkLoad(tx: Database, table: PgTable, load: () => Promise<void>): Promise<void> {
  const name = sql`${getTableName(table)}::regclass`;
  const parts = await tx.select({ drop: sql<string>`drop`, make: sql<string>`make` }).from(sql`(
    select format('drop index %s', indexrelid::regclass) as drop, pg_get_indexdef(indexrelid) as make
    from pg_index where indrelid = ${name} and not indisunique
    union all
    select format('alter table %s drop constraint %I', conrelid::regclass, conname),
      format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    from pg_constraint where conrelid = ${name} and contype = 'f') part`);
  for (const { drop } of parts) await tx.execute(sql.raw(drop));
  await load();
  for (const { make } of parts) await tx.execute(sql.raw(make));
  await tx.execute(sql`analyze ${table}`);
}
