import postgres from 'postgres';
import { expect, onTestFinished, vi } from 'vitest';

/** Holds up every statement on a table, so that a test can act while a request is under way. */
export async function lockTable(databaseUrl, table) {
  const session = postgres(databaseUrl, { max: 1 });
  onTestFinished(() => session.end());
  await session`begin`;
  await session`lock table ${session(table)}`;
  const waiting = () => session`select from pg_locks where not granted and relation = ${table}::regclass`;
  return {
    isWaitedFor: () => vi.waitFor(async () => expect(await waiting()).not.toHaveLength(0), 10_000),
    release: () => session`commit`,
  };
}
