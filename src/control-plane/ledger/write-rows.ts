import { sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { inChunks } from '../../platform/database/sql.ts';
import { type UsageRow, usage } from './tables.ts';

const MINUTE_MS = 60_000;

export function minuteOf(ms: number): number {
  return ms - (ms % MINUTE_MS);
}

/** Adds each row's figures to those that the ledger has. No two rows may have the same key. */
export async function addRows(tx: Database, allRows: readonly UsageRow[]): Promise<void> {
  // The rows go as one parameter. Drizzle would take longer to write out a thousand than PostgreSQL to store them.
  for (const rows of inChunks(allRows)) {
    await tx
      .insert(usage)
      .select(
        sql`select * from json_to_recordset(${JSON.stringify(rows)}::text::json) as given ("clientId" text, minute timestamptz,
        "operationName" text, outcome text, reason text, requests bigint, points bigint, "wouldCharge" bigint)`,
      )
      .onConflictDoUpdate({
        target: [usage.clientId, usage.minute, usage.operationName, usage.outcome, usage.reason],
        set: {
          requests: sql`${usage.requests} + excluded.requests`,
          points: sql`${usage.points} + excluded.points`,
          wouldCharge: sql`${usage.wouldCharge} + excluded.would_charge`,
        },
      });
  }
}
