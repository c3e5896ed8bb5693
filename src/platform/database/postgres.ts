import { setTimeout as sleep } from 'node:timers/promises';
import { drizzle } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { InputError, messageOf } from '../errors.ts';
import { migrateJobs } from '../jobs/boss.ts';
import type { DatabaseConnection, Migrations, PoolLimits } from './database.ts';
import { applyMigrations } from './migrations.ts';
import { isReadOnlyError } from './outage.ts';

/** The id of the advisory lock for migrations. Every release must use the same number. */
const MIGRATION_LOCK = 0xcafe50c1a1;
const LOCK_RETRY_MS = 100;
/** Reads still work meanwhile, and each new connection has to prepare their statements again. */
const RECONNECT_EVERY_MS = 1000;
const FIRST_QUERY_SECONDS = 10;
const DRIVER_OPTIONS = { connect_timeout: 5, onnotice: () => {} };

export async function connectPostgres(url: string, limits?: PoolLimits): Promise<DatabaseConnection> {
  const isPooled = await isBehindPooler(url);
  const pool = postgres(url, {
    ...DRIVER_OPTIONS,
    ...(limits && servingOptions(limits)),
    ...(isPooled && poolerOptions(url)),
  });
  // Waits for the types, so that no statement is pipelined behind their query.
  if (isPooled) (await pool.reserve()).release();
  reconnectWhenReadOnly(pool);
  return {
    db: drizzle(pool),
    runScript: (script) => runScript(pool, script),
    migrate: (sets) => migrateAlone(url, sets, isPooled),
    close: () => pool.end({ timeout: 5 }),
  };
}

/**
 * A pooler such as PgBouncer gives each client a made-up process id, so that it can route cancel requests. This is
 * the first connection, so it also reports a wrong URL.
 */
async function isBehindPooler(url: string): Promise<boolean> {
  const session = postgres(url, { ...DRIVER_OPTIONS, max: 1, query_timeout: FIRST_QUERY_SECONDS });
  try {
    const result = await session.unsafe<{ pid: number }[]>('select pg_backend_pid() as pid');
    return result[0]?.pid !== result.state.pid;
  } catch (error) {
    throw new InputError(`Cannot connect to the database in DATABASE_URL: ${messageOf(error)}`);
  } finally {
    await session.end({ timeout: 0 });
  }
}

export async function runScript(pool: postgres.Sql, script: string): Promise<unknown> {
  const connection = await pool.reserve();
  try {
    return await connection.unsafe(script);
  } catch (error) {
    // If the rollback fails too, the driver closes the connection on release, which also ends the transaction.
    await connection`rollback`.catch(() => {});
    throw error;
  } finally {
    connection.release();
  }
}

function servingOptions({ connections, waitSeconds, statementSeconds }: PoolLimits) {
  return {
    max: connections,
    // A slow statement delays those pipelined behind it, and `queue_timeout` can reject only statements that
    // have not been sent. So keep the pipeline short.
    max_pipeline: 4,
    queue_timeout: waitSeconds,
    // Unlike statement_timeout, this works through PgBouncer, and also when the server stops responding.
    query_timeout: statementSeconds,
    cancel_timeout: 1,
    backoff: 0.1,
  };
}

/**
 * Migrates under an advisory lock, so that instances that start together migrate one at a time. The lock is
 * released when its connection ends.
 */
async function migrateAlone(url: string, sets: readonly Migrations[], isPooled: boolean): Promise<void> {
  const connect = () =>
    postgres(url, {
      ...DRIVER_OPTIONS,
      max: 1,
      max_lifetime: null,
      ...(isPooled && { ...poolerOptions(url), prepare: false }),
    });
  const session = connect();
  const lockHolder = isPooled ? connect() : undefined;
  const migrateAll = () => migrateOn(session, sets);
  try {
    if (lockHolder) return await withTransactionLock(lockHolder, migrateAll);
    await session`select pg_advisory_lock(${MIGRATION_LOCK})`;
    await migrateAll();
  } finally {
    await Promise.all([session.end(), lockHolder?.end()]);
  }
}

export async function migrateOn(session: postgres.Sql, sets: readonly Migrations[]): Promise<void> {
  const db = drizzle(session);
  for (const set of sets) await applyMigrations(db, set);
  await migrateJobs({ db, runScript: (script) => runScript(session, script) });
}

/**
 * Replaces the pool's connections when a write is refused. After a failover they lead to the old primary, while the
 * host name leads to the new one. The driver has no hook for errors, so this wraps the two methods that Drizzle calls.
 */
function reconnectWhenReadOnly(pool: postgres.Sql): void {
  let reconnectedAt = Number.NEGATIVE_INFINITY;
  function onError(error: unknown): void {
    if (!isReadOnlyError(error) || performance.now() - reconnectedAt < RECONNECT_EVERY_MS) return;
    reconnectedAt = performance.now();
    // Each connection finishes its work first, and the pool stays usable.
    pool.close().catch(() => {});
  }

  const { unsafe, begin } = pool;
  Object.assign(pool, {
    unsafe(...args: Parameters<typeof unsafe>) {
      const query = unsafe(...args);
      if (!args[0].startsWith('select')) query.catch(onError);
      return query;
    },
    begin(...args: Parameters<typeof begin>) {
      const transaction = begin(...args);
      transaction.catch(onError);
      return transaction;
    },
  });
}

/** The driver's options for a pooler in transaction mode, which a client cannot tell from one in session mode. */
function poolerOptions(url: string) {
  return {
    // PgBouncer can take the server away after the first reply, and lose those behind it.
    max_pipeline: Number(/[?&]max_pipeline=(\d+)/.exec(url)?.[1] ?? 1),
    // Otherwise the driver pauses a transaction to look up types on another connection, and none may be free.
    eager_types: true,
  };
}

/**
 * Runs `work` while a transaction on `holder` has the advisory lock. A pooler would pass a session's lock on to
 * its next client. It polls, because a statement that waits would take up one of the pooler's connections.
 */
async function withTransactionLock(holder: postgres.Sql, work: () => Promise<void>): Promise<void> {
  const attempt = () =>
    holder.begin(async (tx) => {
      const [lock] = await tx<
        { isTaken: boolean }[]
      >`select pg_try_advisory_xact_lock(${MIGRATION_LOCK}) as "isTaken",
        set_config('idle_in_transaction_session_timeout', '0', true)`;
      if (lock?.isTaken) await work();
      return lock?.isTaken;
    });
  while (!(await attempt())) await sleep(LOCK_RETRY_MS);
}
