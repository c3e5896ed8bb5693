import { and, desc, eq, like, or, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { isAnyOf } from '../../platform/database/sql.ts';
import type { Span } from '../ledger/span.ts';
import { OTHER_CLIENTS } from './client-minutes.ts';
import { minutesIn, newestMinutes } from './queries.ts';
import { clientMinutes } from './tables.ts';

const { clientId, minute, plan } = clientMinutes;
const isVisitor = or(like(clientId, 'ip:%'), and(eq(clientId, OTHER_CLIENTS), eq(plan, 'anonymous')));

const sum = (column: SQLWrapper) => sql`sum(${column})`.mapWith(Number);
const max = (column: SQLWrapper) => sql`max(${column})`.mapWith(Number);

export type Peaks = Awaited<ReturnType<typeof peaksOf>>[number];

/** The peaks of clients as the ledger names them. So those of `anonymous` are the highest of any one visitor. */
export async function clientPeaks(db: Database, asked: Span, ids: readonly string[]) {
  const hasVisitors = ids.includes('anonymous');
  const isNamed = isAnyOf(clientId, ids);
  const span = await newestMinutes(db, asked, hasVisitors ? undefined : isNamed);
  const condition = minutesIn(span, hasVisitors ? or(isNamed, isVisitor) : isNamed);
  const ledgerId = sql<string>`case when ${isVisitor} then 'anonymous' else ${clientId} end`;
  return { cutAt: span.cutAt, peaks: await peaksOf(db, condition, ledgerId, ids.length) };
}

/** The visitors that used the most points, by address. */
export async function visitorPeaks(db: Database, asked: Span, first: number) {
  const span = await newestMinutes(db, asked);
  return { cutAt: span.cutAt, peaks: await peaksOf(db, minutesIn(span, isVisitor), sql`${clientId}`, first) };
}

/** Instances' rows for one client and minute are added up, since their peaks may have been in the same second. */
function peaksOf(db: Database, condition: SQL | undefined, id: SQL<string>, first: number) {
  const byMinute = db
    .select({
      id: id.as('id'),
      minute,
      plan,
      requests: sum(clientMinutes.requests).as('requests'),
      points: sum(clientMinutes.points).as('points'),
      peakSecond: sum(clientMinutes.peakSecond).as('peak_second'),
      largest: max(clientMinutes.largest).as('largest'),
    })
    .from(clientMinutes)
    .where(condition)
    .groupBy(clientId, minute, plan)
    .as('by_minute');
  return db
    .select({
      id: byMinute.id,
      plan: sql<string>`(array_agg(${byMinute.plan} order by ${byMinute.minute} desc))[1]`,
      requests: sum(byMinute.requests),
      points: sum(byMinute.points),
      largest: max(byMinute.largest),
      peakSecond: max(byMinute.peakSecond),
      peakMinute: max(byMinute.points),
    })
    .from(byMinute)
    .groupBy(sql`1`)
    .orderBy(desc(sum(byMinute.points)), sql`1`)
    .limit(first);
}
