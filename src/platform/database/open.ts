import type { DatabaseConnection, PoolLimits } from './database.ts';

export interface DatabaseLocation {
  readonly databaseUrl: string | undefined;
  readonly dataDir: string;
}

/** Loads only the driver that it needs. */
export async function openDatabase(
  { databaseUrl, dataDir }: DatabaseLocation,
  limits?: PoolLimits,
): Promise<DatabaseConnection> {
  return databaseUrl
    ? (await import('./postgres.ts')).connectPostgres(databaseUrl, limits)
    : (await import('./embedded.ts')).openEmbedded(dataDir);
}
