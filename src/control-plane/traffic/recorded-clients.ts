import { and, desc, eq, ne, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import type { Span } from '../ledger/span.ts';
import { OTHER_CLIENTS } from './client-minutes.ts';
import { minutesIn } from './newest.ts';
import { clientMinutes } from './tables.ts';

const { id, clientId, minute, plan, requests } = clientMinutes;

/** The name of the plan that a client's last recorded request had. */
export async function lastPlanOf(db: Database, client: string): Promise<string | undefined> {
  const [last] = await db
    .select({ plan })
    .from(clientMinutes)
    .where(eq(clientId, client))
    .orderBy(desc(minute), desc(id))
    .limit(1);
  return last?.plan;
}

/** The names of the plans that had traffic, the busiest first. */
export async function recordedPlans(db: Database, span: Span): Promise<string[]> {
  const rows = await db
    .select({ plan })
    .from(clientMinutes)
    .where(minutesIn(span))
    .groupBy(plan)
    .orderBy(desc(sql`sum(${requests})`), plan);
  return rows.map((row) => row.plan);
}

export async function idsContaining(db: Database, span: Span, text: string, first: number) {
  const isMatch = and(sql`strpos(lower(${clientId}), lower(${text})) > 0`, ne(clientId, OTHER_CLIENTS));
  const rows = await db
    .selectDistinct({ clientId })
    .from(clientMinutes)
    .where(minutesIn(span, isMatch))
    .orderBy(clientId)
    .limit(first);
  return rows.map((row) => row.clientId);
}
