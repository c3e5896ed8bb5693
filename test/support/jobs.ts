import { sql } from 'drizzle-orm';
import { expect, vi } from 'vitest';
import { Worker } from '../../src/platform/jobs/worker.ts';

/** Lets a test wait for a gateway's jobs, or run them when it chooses. */
export function jobsOf(stores, handlers, log) {
  const { db, jobs } = stores;
  const dueCount = () => db.$count(sql`cafesocial_jobs.job`, sql`start_after <= now()`);
  const jobsDone = () =>
    vi.waitFor(async () => expect(await dueCount()).toBe(0), { timeout: 30_000, interval: 20 });

  /** With no timetable, so that nothing runs that the test did not ask for. */
  async function runJobs() {
    const worker = new Worker(
      stores,
      handlers.map(({ everySeconds: _, ...handler }) => handler),
      log,
    );
    await jobsDone().finally(() => worker.stop());
  }

  async function runNow(name) {
    await jobs.enqueue(db, handlers.find(({ kind }) => kind.name === name).kind, null);
    await runJobs();
  }

  /** Runs the jobs of one kind that are waiting for their time, and resolves with how many there were. */
  async function runEarly(name) {
    const isOfKind = sql`data->>'kind' = ${name}`;
    const waiting = await db.$count(sql`cafesocial_jobs.job`, isOfKind);
    await db.execute(sql`update cafesocial_jobs.job set start_after = now() where ${isOfKind}`);
    await runJobs();
    return waiting;
  }
  return { jobsDone, runJobs, runNow, runEarly };
}
