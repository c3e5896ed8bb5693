import { and, eq, gt, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { DAY, handle, type JobHandler, periodic } from '../../../platform/jobs/kinds.ts';
import type { Effects } from '../../core/events/effects.ts';
import { RECORD_AUTHOR, RECORD_POST } from '../../core/events/post-events.ts';
import { nightlySweep } from '../../core/sweep.ts';
import { postChanges, posts } from '../../core/tables/content.ts';
import { expireRemovals, recordChanges, repairChanges } from './commands.ts';

const POSTS_PER_BATCH = 200;

export function postChangeJobs({ jobs }: Effects): JobHandler[] {
  const expire: JobHandler = periodic('post-changes.expire', 'atomic', DAY, async (tx) => {
    if (await expireRemovals(tx)) await jobs.enqueue(tx, expire.kind, null);
  });
  return [
    handle(RECORD_POST, (tx, postId) => recordChanges(tx, [postId])),
    handle(RECORD_AUTHOR, async (tx, { authorId, afterId }) => {
      const ids = await postIdsOf(tx, authorId, afterId);
      await recordChanges(tx, ids);
      if (ids.length === POSTS_PER_BATCH)
        await jobs.enqueue(tx, RECORD_AUTHOR, { authorId, afterId: Math.max(...ids) });
    }),
    ...nightlySweep(jobs, 'post-changes.repair-posts', posts, repairChanges),
    ...nightlySweep(jobs, 'post-changes.repair-feed', postChanges, repairChanges),
    expire,
  ];
}

/** It reads the feed too, because a deleted member's posts may already have been erased. */
async function postIdsOf(tx: Database, authorId: number, afterId: number): Promise<number[]> {
  const idsIn = (table: typeof posts | typeof postChanges) =>
    tx
      .select({ id: table.id })
      .from(table)
      .where(and(eq(table.authorId, authorId), gt(table.id, afterId)));
  const rows = await idsIn(posts).union(idsIn(postChanges)).orderBy(sql`1`).limit(POSTS_PER_BATCH);
  return rows.map(({ id }) => id);
}
