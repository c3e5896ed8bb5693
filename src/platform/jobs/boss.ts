import PgBoss from 'pg-boss';
import type { Database, DatabaseConnection } from '../database/database.ts';
import { LANES } from './kinds.ts';

/** pg-boss wraps a script in these. A script is one transaction without them, and a pool refuses them. */
const BEGIN_AND_COMMIT = /^\s*BEGIN;|COMMIT;\s*$/g;

type Connection = Pick<DatabaseConnection, 'db' | 'runScript'>;

/** pg-boss on the gateway's own connections. It is never started: it has no timers of its own. */
export function createBoss({ db, runScript }: Connection): PgBoss {
  return new PgBoss({
    schema: 'cafesocial_jobs',
    supervise: false,
    schedule: false,
    db: {
      async executeSql(text, values) {
        if (!/^\s*BEGIN;/.test(text)) return through(db).executeSql(text, values);
        await runScript(text.replace(BEGIN_AND_COMMIT, ''));
        return { rows: [] };
      },
    },
  });
}

/** Runs pg-boss's statements in a transaction of ours. */
export function through(db: Database): PgBoss.Db {
  return {
    async executeSql(sql, values = []) {
      const params = values.map((value) =>
        typeof value === 'object' && value && !Array.isArray(value) ? JSON.stringify(value) : (value ?? null),
      );
      const result = await db._.session.prepareQuery({ sql, params }, undefined, undefined, false).execute();
      return { rows: Array.isArray(result) ? result : Object(result).rows };
    },
  };
}

/** pg-boss keeps its own schema, and its own version of it. */
export async function migrateJobs(connection: Connection): Promise<void> {
  const boss = await createBoss(connection).start();
  for (const lane of LANES) await boss.createQueue(lane);
}
