import { fileURLToPath } from 'node:url';
import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core';

/** PostgreSQL or PGlite, or a transaction on either. */
export type Database = PgDatabase<PgQueryResultHKT>;

export interface DatabaseConnection {
  readonly db: Database;
  /** Several statements with no parameters, as one transaction. */
  runScript(script: string): Promise<unknown>;
  migrate(parts?: readonly Part[]): Promise<void>;
  close(): Promise<void>;
}

/** For a server. A command may take as long as it needs. */
export interface PoolLimits {
  readonly connections: number;
  readonly waitSeconds: number;
  readonly statementSeconds: number;
}

export const GATEWAY_SCHEMA = 'cafesocial';

/** Each has its own migrations. A proxy needs only the first. */
export const PARTS = ['gateway', 'social'] as const;
export type Part = (typeof PARTS)[number];

export function migrationsOf(part: Part) {
  return {
    migrationsFolder: fileURLToPath(new URL(`../../../drizzle/${part}`, import.meta.url)),
    migrationsSchema: GATEWAY_SCHEMA,
    migrationsTable: `${part}_migrations`,
  };
}
