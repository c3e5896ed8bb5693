import { and, desc, eq, gt, lte, max, ne, notInArray, notLike, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { onlyRow } from '../../platform/database/sql.ts';
import { fromWholeMinute, isWithin, minuteOf, type Period, type Span } from './span.ts';
import { type Outcome, tenantUsage, type UsageRow, type UsageTable, usage } from './tables.ts';

/** A page reads about this many rows at most, so that a month of busy clients does not outlast a statement's time limit. */
const ROWS_PER_PAGE = 100_000;

export interface ClientSpan extends Span {
  readonly clientId: string;
}

export interface Slice {
  readonly first: number;
  readonly skip: number;
}

function totalsOf(table: UsageTable) {
  const total = (column: SQLWrapper, outcome?: Outcome) =>
    sql`coalesce(sum(${column}) filter (where ${outcome ? eq(table.outcome, outcome) : sql`true`}), 0)`.mapWith(
      Number,
    );
  return {
    requests: total(table.requests),
    points: total(table.points),
    throttled: total(table.requests, 'throttled'),
    wouldRefuse: total(table.requests, 'observed'),
    wouldCharge: total(table.wouldCharge),
  };
}

const totals = totalsOf(usage);

export type Totals = Record<keyof typeof totals, number>;

/** What the requests would have been charged, had observe mode let none through for free. */
const costOf = ({ points, wouldCharge }: typeof totals) => sql`${points} + ${wouldCharge}`;

/** The reasons that a request gets only once it has a price. So does a field limit's, such as `Query.search`. */
const PRICED_REASONS = ['points', 'daily', 'monthly', 'streams', 'MAX_COST_EXCEEDED'];

export async function totalUsage(db: Database, span: ClientSpan): Promise<Totals> {
  return onlyRow(await db.select(totals).from(usage).where(isClients(span)));
}

/** False for a client whose requests were all recorded under a partner or a tenant. */
export async function hasOwnUsage(db: Database, clientId: string): Promise<boolean> {
  const rows = await db
    .select({ minute: usage.minute })
    .from(usage)
    .where(eq(usage.clientId, clientId))
    .limit(1);
  return rows.length > 0;
}

/** The last minute in which the ledger names a client, on its own or as a tenant's user. */
export async function lastSeen(db: Database, clientId: string): Promise<Date | null> {
  const inTenants = db
    .select({ minute: max(tenantUsage.minute) })
    .from(tenantUsage)
    .where(eq(tenantUsage.userId, clientId));
  const minute = sql`greatest(${max(usage.minute)}, ${inTenants})`.mapWith(usage.minute);
  return onlyRow(await db.select({ minute }).from(usage).where(eq(usage.clientId, clientId))).minute;
}

export function usageByOperation(db: Database, span: ClientSpan, { first, skip }: Slice) {
  return db
    .select({ operationName: usage.operationName, ...totals })
    .from(usage)
    .where(isClients(span))
    .groupBy(usage.operationName)
    .orderBy(desc(costOf(totals)), usage.operationName)
    .limit(first)
    .offset(skip);
}

export const usageByUser = tenantUsageBy('userId', 'tenantId');
export const usageByTenant = tenantUsageBy('tenantId', 'userId');

function tenantUsageBy(part: 'userId' | 'tenantId', owner: 'userId' | 'tenantId') {
  const parts = totalsOf(tenantUsage);
  return (db: Database, span: ClientSpan, { first, skip }: Slice) =>
    db
      .select({ clientId: tenantUsage[part], ...parts })
      .from(tenantUsage)
      .where(and(eq(tenantUsage[owner], span.clientId), overlaps(span, tenantUsage)))
      .groupBy(tenantUsage[part])
      .orderBy(desc(costOf(parts)), tenantUsage[part])
      .limit(first)
      .offset(skip);
}

/** Periods with no requests are left out. */
export function usageOverTime(db: Database, span: ClientSpan, period: Period) {
  return db
    .select({ start: sql`date_trunc(${period}, ${usage.minute}, 'UTC')`.mapWith(usage.minute), ...totals })
    .from(usage)
    .where(isClients(span))
    .groupBy(sql`1`)
    .orderBy(sql`1`);
}

export function refusalsByReason(db: Database, span: ClientSpan) {
  return db
    .select({ outcome: usage.outcome, reason: usage.reason, requests: totals.requests })
    .from(usage)
    .where(and(isClients(span), ne(usage.outcome, 'served')))
    .groupBy(usage.outcome, usage.reason)
    .orderBy(desc(totals.requests), usage.outcome, usage.reason);
}

/** The requests that were let through although the meter could not price them, or could not read their answers. */
export function unpricedRequests(db: Database, span: Span, first: number) {
  const { reason, operationName, clientId } = usage;
  const isUnpriced = and(
    eq(usage.outcome, 'observed'),
    eq(usage.wouldCharge, 0),
    notInArray(reason, PRICED_REASONS),
    notLike(reason, '%.%'),
  );
  return db
    .select({ reason, operationName, clientId, requests: totals.requests })
    .from(usage)
    .where(and(overlaps(span), isUnpriced))
    .groupBy(reason, operationName, clientId)
    .orderBy(desc(totals.requests), reason, operationName, clientId)
    .limit(first);
}

export function topClients(db: Database, span: Span, by: keyof Totals | 'cost', { first, skip }: Slice) {
  return db
    .select({ clientId: usage.clientId, ...totals })
    .from(usage)
    .where(overlaps(span))
    .groupBy(usage.clientId)
    .orderBy(desc(by === 'cost' ? costOf(totals) : totals[by]), usage.clientId)
    .limit(first)
    .offset(skip);
}

export interface BilledClient extends Totals {
  readonly clientId: string;
}

export interface BillingPage extends Span {
  readonly clients: readonly BilledClient[];
  /** Undefined on the last page. A page before that may be short, or empty. */
  readonly next: string | undefined;
}

/**
 * Each client's totals, in the order of their ids, which traffic does not change. Both ends of the span are rounded
 * down to a minute, so spans that meet share no minute and leave none out.
 */
export async function billingPage(
  db: Database,
  span: Span,
  { first, after }: { readonly first: number; readonly after: string },
): Promise<BillingPage> {
  const [from, to] = [new Date(minuteOf(+span.from)), new Date(minuteOf(+span.to))];
  const isAfter = gt(usage.clientId, after);
  const [last] = await db
    .select({ clientId: usage.clientId })
    .from(usage)
    .where(isAfter)
    .orderBy(usage.clientId)
    .offset(ROWS_PER_PAGE)
    .limit(1);
  const clients = await db
    .select({ clientId: usage.clientId, ...totals })
    .from(usage)
    .where(and(isAfter, last && lte(usage.clientId, last.clientId), isWithin(usage.minute, { from, to })))
    .groupBy(usage.clientId)
    .orderBy(usage.clientId)
    .limit(first);
  return { from, to, clients, next: (clients[first - 1] ?? last)?.clientId };
}

/** What tells one of a client's rows from the others, in their order. */
export type RowKey = readonly [minute: string, operationName: string, outcome: string, reason: string];

export function keyOfRow({ minute, operationName, outcome, reason }: UsageRow): RowKey {
  return [minute.toISOString(), operationName, outcome, reason];
}

export function usageRows(
  db: Database,
  span: ClientSpan,
  first: number,
  after?: RowKey,
): Promise<UsageRow[]> {
  const order = [usage.minute, usage.operationName, usage.outcome, usage.reason];
  return db
    .select()
    .from(usage)
    .where(and(isClients(span), after && sql`${order} > ${after}`))
    .orderBy(...order)
    .limit(first);
}

function isClients(span: ClientSpan) {
  return and(eq(usage.clientId, span.clientId), overlaps(span));
}

function overlaps(span: Span, { minute }: UsageTable = usage) {
  return isWithin(minute, fromWholeMinute(span));
}
