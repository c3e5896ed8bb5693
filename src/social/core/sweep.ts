import { gt } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { DAY, handle, type JobHandler, type JobKind, periodic } from '../../platform/jobs/kinds.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import type { postChanges, posts } from './tables/content.ts';
import type { users } from './tables/people.ts';

/** Small enough that one batch is quick, even when each of its members follows thousands. */
const BATCH_SIZE = 100;

type Swept = typeof users | typeof posts | typeof postChanges;

export async function idsAfter(db: Database, table: Swept, afterId: number): Promise<number[]> {
  const rows = await db
    .select({ id: table.id })
    .from(table)
    .where(gt(table.id, afterId))
    .orderBy(table.id)
    .limit(BATCH_SIZE);
  return rows.map(({ id }) => id);
}

/** Visits every row nightly. Each batch is a job that queues the next, so a sweep survives a restart. */
export function nightlySweep(
  jobs: Jobs,
  name: string,
  table: Swept,
  visit: (tx: Database, ids: readonly number[]) => Promise<void>,
): JobHandler[] {
  const batch: JobKind<{ afterId: number }> = {
    name: `${name}.batch`,
    lane: 'atomic',
    payload: z.object({ afterId: z.int() }),
    isBulk: true,
  };
  return [
    periodic(name, 'atomic', DAY, (tx) => jobs.enqueue(tx, batch, { afterId: 0 })),
    handle(batch, async (tx, { afterId }) => {
      const ids = await idsAfter(tx, table, afterId);
      if (ids.length === 0) return;
      await visit(tx, ids);
      await jobs.enqueue(tx, batch, { afterId: Math.max(...ids) });
    }),
  ];
}
