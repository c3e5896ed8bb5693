import { eq } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import type { Span } from '../ledger/span.ts';
import { minutesIn, newestMinutes } from './newest.ts';
import { historiesOf, type ReplayedPlan, replay } from './replay.ts';
import { clientMinutes } from './tables.ts';

/** These are read into memory, and replayed while other requests wait. */
const MAX_REPLAYED_ROWS = 50_000;

/** One client's requests, or those of all the clients of a plan. */
export type Senders = { readonly client: string } | { readonly plan: string };

/** For each client and minute, the requests that were recorded, and how many of them these terms would have refused. */
export async function replaySpan(db: Database, asked: Span, senders: Senders, terms: ReplayedPlan) {
  const { minute, clientId, plan, requests, points, peakSecond, largest, byPrice } = clientMinutes;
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
