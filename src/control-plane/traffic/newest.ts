import { and, desc, type SQL } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { isWithin, PERIOD_MS, type Span } from '../ledger/span.ts';
import { clientMinutes } from './tables.ts';

/** The most rows that one report has the database go through. */
const MAX_SCANNED_ROWS = 200_000;

/** The part of a span that a report reads. */
export interface ReadSpan extends Span {
  /** `from`, if there were too many rows to start where the report was asked to. */
  readonly cutAt?: string | undefined;
}

export function minutesIn(span: Span, condition?: SQL): SQL | undefined {
  return and(isWithin(clientMinutes.minute, span), condition);
}

/** The newest whole minutes of a span that have at most `maxRows` rows which meet the condition. */
export async function newestMinutes(
  db: Database,
  span: ReadSpan,
  condition?: SQL,
  maxRows = MAX_SCANNED_ROWS,
): Promise<ReadSpan> {
  const [excess] = await db
    .select({ minute: clientMinutes.minute })
    .from(clientMinutes)
    .where(minutesIn(span, condition))
    .orderBy(desc(clientMinutes.minute))
    .offset(maxRows)
    .limit(1);
  if (!excess) return span;
  const from = new Date(excess.minute.getTime() + PERIOD_MS.minute);
  return { from, to: span.to, cutAt: from.toISOString() };
}
