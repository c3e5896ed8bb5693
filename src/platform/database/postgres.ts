import { drizzle } from 'drizzle-orm/postgres-js';
import { migrate } from 'drizzle-orm/postgres-js/migrator';
import postgres from 'postgres';
import { InputError, messageOf } from '../errors.ts';
import { type DatabaseConnection, MIGRATIONS } from './database.ts';

const POOL_SIZE = 10;
/** Any number will do, so long as every release uses the same one. */
const MIGRATION_LOCK = 0xcafe50c1a1;
const DRIVER_OPTIONS = { connect_timeout: 5, onnotice: () => {} };

export async function connectPostgres(url: string): Promise<DatabaseConnection> {
  const pool = postgres(url, { ...DRIVER_OPTIONS, max: POOL_SIZE });
  await pool`select 1`.catch(async (error: unknown) => {
    await pool.end({ timeout: 0 });
    throw new InputError(`Cannot connect to the database in DATABASE_URL: ${messageOf(error)}`);
  });
  return { db: drizzle(pool), migrate: () => migrateAlone(url), close: () => pool.end({ timeout: 5 }) };
}

/** Instances that start together take turns. The lock belongs to the session, and ends with it. */
async function migrateAlone(url: string): Promise<void> {
  const session = postgres(url, { ...DRIVER_OPTIONS, max: 1, max_lifetime: null });
  try {
    await session`select pg_advisory_lock(${MIGRATION_LOCK})`;
    await migrate(drizzle(session), MIGRATIONS);
  } finally {
    await session.end();
  }
}
