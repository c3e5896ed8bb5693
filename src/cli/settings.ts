import { type Environment, parseEnvironment } from '../platform/config/environment.ts';
import type { Policy } from '../platform/config/policy.ts';
import { loadPolicy } from '../platform/config/policy-file.ts';
import type { Database } from '../platform/database/database.ts';
import { openDatabase } from '../platform/database/open.ts';

export async function readSettings(): Promise<{ environment: Environment; policy: Policy }> {
  const environment = parseEnvironment(process.env);
  return { environment, policy: await loadPolicy(environment.configFile) };
}

/** Runs a command on the configured database, once it is migrated. */
export async function withDatabase<Result>(command: (db: Database) => Promise<Result>): Promise<Result> {
  const { environment } = await readSettings();
  const database = await openDatabase(environment);
  try {
    await database.migrate();
    return await command(database.db);
  } finally {
    await database.close();
  }
}
