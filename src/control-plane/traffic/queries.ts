import { and, count, desc, eq, like, ne, or, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { isAnyOf } from '../../platform/database/sql.ts';
import { isWithin, PERIOD_MS, type Span } from '../ledger/span.ts';
import { OTHER_CLIENTS } from './client-minutes.ts';
import { historiesOf, type ReplayedPlan, replay } from './replay.ts';
import { clientMinutes, trafficSamples } from './tables.ts';

/** The most rows that one report has the database go through. */
const MAX_SCANNED_ROWS = 200_000;
/** These are read into memory, and replayed while other requests wait. */
const MAX_REPLAYED_ROWS = 50_000;
const MAX_SAMPLES = 20_000;

const { id, clientId, minute, plan, requests } = clientMinutes;
const isVisitor = or(like(clientId, 'ip:%'), and(eq(clientId, OTHER_CLIENTS), eq(plan, 'anonymous')));

const sum = (column: SQLWrapper) => sql`sum(${column})`.mapWith(Number);
const max = (column: SQLWrapper) => sql`max(${column})`.mapWith(Number);

/** The part of a span that a report reads. */
export interface ReadSpan extends Span {
  /** `from`, if there were too many rows to start where the report was asked to. */
  readonly cutAt?: string | undefined;
}

function minutesIn(span: Span, condition?: SQL): SQL | undefined {
  return and(isWithin(minute, span), condition);
}

/** The newest whole minutes of a span that have at most `maxRows` rows which meet the condition. */
export async function newestMinutes(
  db: Database,
  span: ReadSpan,
  condition?: SQL,
  maxRows = MAX_SCANNED_ROWS,
): Promise<ReadSpan> {
  const [excess] = await db
    .select({ minute })
    .from(clientMinutes)
    .where(minutesIn(span, condition))
    .orderBy(desc(minute))
    .offset(maxRows)
    .limit(1);
  if (!excess) return span;
  const from = new Date(excess.minute.getTime() + PERIOD_MS.minute);
  return { from, to: span.to, cutAt: from.toISOString() };
}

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

/** One client's requests, or those of all the clients of a plan. */
export type Senders = { readonly client: string } | { readonly plan: string };

/** For each client and minute, the requests that were recorded, and how many of them these terms would have refused. */
export async function replaySpan(db: Database, asked: Span, senders: Senders, terms: ReplayedPlan) {
  const { points, peakSecond, largest, byPrice } = clientMinutes;
  const isOneClient = 'client' in senders;
  const isTheirs = isOneClient ? eq(clientId, senders.client) : eq(plan, senders.plan);
  // No index leads to a plan's rows, so the search for them has a bound of its own.
  const searched = isOneClient ? asked : await newestMinutes(db, asked);
  const span = await newestMinutes(db, searched, isTheirs, MAX_REPLAYED_ROWS);
  const rows = await db
    .select({ minute, clientId, requests, points, peakSecond, largest, byPrice })
    .from(clientMinutes)
    .where(minutesIn(span, isTheirs));
  // A client that changed plans has one bucket here.
  const histories = historiesOf(rows.map((row) => ({ ...row, plan: '', minute: row.minute.getTime() })));
  const minutes = histories.flatMap((history) => {
    const refused = replay(history, terms);
    return history.map(({ clientId, minute, requests }, at) => ({
      clientId,
      minute,
      requests,
      refused: refused[at] ?? 0,
    }));
  });
  return { cutAt: span.cutAt, minutes };
}

/** The sampled operations whose prices were furthest from their actual cost, by the ratio of the two. */
export async function priceGaps(db: Database, { from, to }: Span, first: number) {
  const { at, operationName, requested, actual, outline } = trafficSamples;
  const [excess] = await db
    .select({ at })
    .from(trafficSamples)
    .where(isWithin(at, { from, to }))
    .orderBy(desc(at))
    .offset(MAX_SAMPLES)
    .limit(1);
  const cutAt = excess && new Date(excess.at.getTime() + 1);
  const gap = sql`avg(abs(ln(greatest(${requested}, 1) / greatest(${actual}, 1))))`;
  const gaps = await db
    .select({
      operationName,
      /** It tells operations with no name apart. */
      firstField: sql<
        string | null
      >`case when ${operationName} = '' then ${outline} #>> '{shape,0,names,0}' end`,
      samples: count(),
      requested: sql`avg(${requested})`.mapWith(Number),
      actual: sql`avg(${actual})`.mapWith(Number),
      tooLow: sql`count(*) filter (where ${actual} > ${requested})`.mapWith(Number),
    })
    .from(trafficSamples)
    .where(isWithin(at, { from: cutAt ?? from, to }))
    .groupBy(sql`1, 2`)
    .having(sql`${gap} > 0`)
    .orderBy(desc(gap), sql`1, 2`)
    .limit(first);
  return { cutAt: cutAt?.toISOString(), gaps };
}
