import { and, desc, eq, gte, lt, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { inChunks } from '../../platform/database/sql.ts';
import type { ClientSpan, Slice } from './queries.ts';
import { type Outcome, type TenantUsageRow, tenantUsage } from './tables.ts';
import { minuteOf } from './write-rows.ts';

const MAX_PENDING_ROWS = 100_000;

/** Adds up the requests of tenants' users until the ledger's next batch. When it is full, only this detail is lost. */
export class PendingTenantUsage {
  #rows = new Map<string, TenantUsageRow>();

  add(minute: number, use: Omit<TenantUsageRow, 'minute' | 'requests'>): void {
    const key = `${minute} ${use.outcome} ${use.tenantId}\0${use.userId}`;
    const row = this.#rows.get(key);
    if (row) {
      row.requests++;
      row.points += use.points;
      row.wouldCharge += use.wouldCharge;
    } else if (this.#rows.size < MAX_PENDING_ROWS) {
      this.#rows.set(key, { minute: new Date(minute), requests: 1, ...use });
    }
  }

  /** In one order on every instance, so that two batches cannot deadlock. */
  take(): TenantUsageRow[] {
    const rows = [...this.#rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    this.#rows = new Map();
    return rows;
  }
}

export async function addTenantRows(tx: Database, allRows: readonly TenantUsageRow[]): Promise<void> {
  for (const rows of inChunks(allRows)) {
    await tx
      .insert(tenantUsage)
      .select(
        sql`select * from json_to_recordset(${JSON.stringify(rows)}::text::json) as given ("tenantId" text, minute timestamptz,
        "userId" text, outcome text, requests bigint, points bigint, "wouldCharge" bigint)`,
      )
      .onConflictDoUpdate({
        target: [tenantUsage.tenantId, tenantUsage.minute, tenantUsage.userId, tenantUsage.outcome],
        set: {
          requests: sql`${tenantUsage.requests} + excluded.requests`,
          points: sql`${tenantUsage.points} + excluded.points`,
          wouldCharge: sql`${tenantUsage.wouldCharge} + excluded.would_charge`,
        },
      });
  }
}

const total = (column: SQLWrapper, outcome?: Outcome) =>
  sql`coalesce(sum(${column}) filter (where ${outcome ? eq(tenantUsage.outcome, outcome) : sql`true`}), 0)`.mapWith(
    Number,
  );

const totals = {
  requests: total(tenantUsage.requests),
  points: total(tenantUsage.points),
  throttled: total(tenantUsage.requests, 'throttled'),
  wouldRefuse: total(tenantUsage.requests, 'observed'),
  wouldCharge: total(tenantUsage.wouldCharge),
};

type IdColumn = typeof tenantUsage.tenantId | typeof tenantUsage.userId;

function grouped(owner: IdColumn, by: IdColumn) {
  return (db: Database, { clientId, from, to }: ClientSpan, { first, skip }: Slice) =>
    db
      .select({ clientId: by, ...totals })
      .from(tenantUsage)
      .where(
        and(
          eq(owner, clientId),
          gte(tenantUsage.minute, new Date(minuteOf(from.getTime()))),
          lt(tenantUsage.minute, to),
        ),
      )
      .groupBy(by)
      .orderBy(desc(sql`${totals.points} + ${totals.wouldCharge}`), by)
      .limit(first)
      .offset(skip);
}

export const usageByUser = grouped(tenantUsage.tenantId, tenantUsage.userId);
export const usageByTenant = grouped(tenantUsage.userId, tenantUsage.tenantId);
