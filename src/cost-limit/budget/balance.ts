import { holds, refilled, withPointsAdded } from './bucket.ts';
import type { Allowance, Balance, DailyUse, Level } from './store.ts';

export const DAY_MS = 86_400_000;

/** The balance at `now` of an allowance last left as given. One that was never used is full. */
export function balanceAt(
  allowance: Allowance,
  now: number,
  level?: Omit<Level, 'now'>,
  use?: DailyUse,
): Balance {
  const today = Math.floor(now / DAY_MS);
  const { day, used } = use && use.day >= today ? use : { day: today, used: 0 };
  return { allowance, ...refilled(allowance, level, now), day, used };
}

/** Infinite on a plan with no quota. */
export function quotaLeft({ allowance, used }: Balance): number {
  return Math.max(0, (allowance.dailyQuota ?? Number.POSITIVE_INFINITY) - used);
}

export function quotaResetAt({ day }: DailyUse): number {
  return (day + 1) * DAY_MS;
}

export function covers(balance: Balance, points: number): boolean {
  return holds(balance, points) && points <= quotaLeft(balance);
}

/** Adds points, or takes a negative number of them. The quota changes only if it is still that of `day`. */
export function credited(balance: Balance, points: number, day = balance.day): Balance {
  const { allowance, now, refillsFrom, used } = balance;
  const isCounted = allowance.dailyQuota != null && day === balance.day;
  return {
    allowance,
    points: withPointsAdded(allowance, balance, points).points,
    now,
    refillsFrom,
    day: balance.day,
    used: isCounted ? Math.max(0, used - points) : used,
  };
}
