import { fileURLToPath } from 'node:url';
import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core';

/** PostgreSQL or PGlite, or a transaction on either. */
export type Database = PgDatabase<PgQueryResultHKT>;

export interface DatabaseConnection {
  readonly db: Database;
  migrate(): Promise<void>;
  close(): Promise<void>;
}

/** For a server. A command may take as long as it needs. */
export interface PoolLimits {
  readonly connections: number;
  readonly waitSeconds: number;
  readonly statementSeconds: number;
}

export const MIGRATIONS = { migrationsFolder: fileURLToPath(new URL('../../../drizzle', import.meta.url)) };
