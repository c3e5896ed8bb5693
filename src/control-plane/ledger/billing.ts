import { and, gt, lte } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { type Totals, totals } from './queries.ts';
import { isWithin, minuteOf, type Span } from './span.ts';
import { usage } from './tables.ts';

/** A page reads about this many rows at most, so that a month of busy clients does not outlast a statement's time limit. */
const ROWS_PER_PAGE = 100_000;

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
