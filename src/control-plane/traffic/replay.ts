import { groupBy } from '../../utils/group-by.ts';
import { PERIOD_MS } from '../ledger/span.ts';
import { added, type ClientMinute } from './client-minutes.ts';

export interface ReplayedPlan {
  readonly capacity: number;
  readonly refillPerSecond: number;
  readonly maxQueryCost: number;
  readonly dailyQuota?: number | null | undefined;
}

/** One client's minutes, oldest first, with the rows of several instances added up. */
export type History = readonly [ClientMinute, ...ClientMinute[]];

export function historiesOf(rows: readonly ClientMinute[]): History[] {
  const byClient = groupBy(
    rows.toSorted((a, b) => a.minute - b.minute),
    ({ plan, clientId }) => `${plan} ${clientId}`,
  );
  return [...byClient.values()].map(([first, ...later]) => {
    const history: [ClientMinute, ...ClientMinute[]] = [first];
    for (const row of later) {
      const last = history.at(-1);
      if (last?.minute === row.minute) history[history.length - 1] = added(last, row);
      else history.push(row);
    }
    return history;
  });
}

/**
 * How many requests of each minute the plan would have refused. The order within a minute is not known, so this
 * takes the worst: the points come at the peak rate with no pause, and the largest request comes last.
 */
export function replay(history: History, plan: ReplayedPlan): number[] {
  const { capacity, refillPerSecond: refill, maxQueryCost, dailyQuota } = plan;
  let [missing, endedAt] = [0, 0];
  let [usedToday, today] = [0, 0];
  return history.map(({ minute, requests, points, peakSecond, largest, byPrice }) => {
    const tooLarge = Object.entries(largest > maxQueryCost ? byPrice : {})
      .filter(([price]) => Number(price) > maxQueryCost)
      .reduce((total, [, count]) => total + count, 0);
    const day = Math.floor(minute / PERIOD_MS.day);
    if (day !== today) [usedToday, today] = [0, day];
    missing = Math.max(0, missing - (refill * (minute - endedAt)) / 1000);
    endedAt = minute + 60_000;

    // A request needs its whole requested cost in the bucket, although part of that comes back.
    const room = Math.max(0, capacity - Math.min(largest, maxQueryCost));
    const pauses = peakSecond > 0 ? Math.max(0, points / peakSecond - 1) : 0;
    const refilled = Math.min(refill, peakSecond) * pauses;
    const quotaLeft = (dailyQuota ?? Number.POSITIVE_INFINITY) - usedToday;
    const paid = Math.min(points, Math.max(0, room - missing) + refilled, quotaLeft);
    missing = Math.max(missing + paid - 60 * refill, paid - refilled, 0);
    usedToday += paid;
    const unpaid = points > 0 ? requests * (1 - paid / points) : 0;
    return Math.min(requests, Math.ceil(tooLarge + unpaid - 1e-9));
  });
}
