import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { migrate } from 'drizzle-orm/postgres-js/migrator';
import { codeOf, InputError, messageOf, rootCause } from '../errors.ts';
import { type Database, GATEWAY_SCHEMA, type Migrations } from './database.ts';

const UNDEFINED_TABLE = '42P01';

/** Applies those of the set that the database has not had. */
export async function applyMigrations(db: Parameters<typeof migrate>[0], set: Migrations): Promise<void> {
  if (latestOf(set) === undefined) return;
  await migrate(db, {
    migrationsFolder: set.folder,
    migrationsSchema: GATEWAY_SCHEMA,
    migrationsTable: tableOf(set),
  });
}

/** For a process that must not migrate. It would otherwise start, and fail to read its clients or write its ledger. */
export async function assertMigrated(db: Database, set: Migrations): Promise<void> {
  const applied = await db
    .$count(
      sql`${sql.identifier(GATEWAY_SCHEMA)}.${sql.identifier(tableOf(set))}`,
      sql`created_at >= ${latestOf(set)}`,
    )
    .catch((error: unknown) => (codeOf(rootCause(error)) === UNDEFINED_TABLE ? 0 : Promise.reject(error)));
  if (applied === 0)
    throw new InputError(
      'The database is not up to date. Run "cafesocial migrate", with --gateway-only unless you serve CafeSocial.',
    );
}

function tableOf({ name }: Migrations): string {
  return `${name}_migrations`;
}

/** The time of the set's last migration, by which Drizzle tells what has been applied. */
function latestOf({ folder }: Migrations): number | undefined {
  try {
    return readMigrationFiles({ migrationsFolder: folder }).at(-1)?.folderMillis;
  } catch (error) {
    throw new InputError(
      `Cannot read the migrations in ${folder}, which "drizzle-kit generate" writes: ${messageOf(error)}`,
    );
  }
}
