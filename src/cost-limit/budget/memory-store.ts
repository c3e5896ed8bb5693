import { LRUCache } from 'lru-cache';
import { atMost } from '../../utils/at-most.ts';
import { balanceAt, covers, credited, dayEnd, type QuotaName } from './balance.ts';
import { msUntilFull } from './bucket.ts';
import { keyOf, windowKeyOf } from './keys.ts';
import type {
  Allowance,
  Balance,
  BudgetStore,
  Charge,
  DailyUse,
  MonthlyUse,
  Refund,
  Reservation,
  Window,
} from './store.ts';

export interface MemoryStoreOptions {
  /** Past this many buckets, quotas or windows, the least recently used of that kind is forgotten. */
  readonly maxBuckets?: number;
  readonly clock?: () => number;
}

/** Calls in all windows together, for each bucket that the store may hold. */
const CALLS_PER_BUCKET = 10;
const SWEEP_EVERY_MS = 1000;

/** Budgets for one process. */
export function memoryStore(options?: MemoryStoreOptions): BudgetStore {
  return new MemoryStore(options);
}

export class MemoryStore implements BudgetStore {
  readonly isLocal = true;
  readonly #clock: () => number;
  // Apart, so that a flood of addresses, which have no quota, cannot push out anyone's day.
  readonly #buckets: LRUCache<string, { points: number; refillsFrom: number; fullAt: number }>;
  readonly #days: LRUCache<string, DailyUse>;
  readonly #months: LRUCache<string, MonthlyUse>;
  readonly #windows: LRUCache<string, number[]>;
  #sweptAt = 0;

  constructor({ maxBuckets = 100_000, clock = Date.now }: MemoryStoreOptions = {}) {
    this.#clock = clock;
    this.#buckets = new LRUCache(atMost(maxBuckets));
    this.#days = new LRUCache(atMost(maxBuckets));
    this.#months = new LRUCache(atMost(maxBuckets));
    this.#windows = new LRUCache({
      maxSize: maxBuckets * CALLS_PER_BUCKET,
      sizeCalculation: (times) => Math.max(times.length, CALLS_PER_BUCKET),
    });
  }

  async reserve(charge: Charge): Promise<Reservation> {
    const { allowances, points, windows } = charge;
    const now = this.#clock();
    const before = allowances.map((allowance) => this.#read(charge, allowance, now));
    const windowWaits = windows.map((window) => {
      const mustLeave = this.#callsIn(charge, window, now).at(window.calls - window.limit - 1);
      return mustLeave === undefined ? 0 : mustLeave + window.ms - now;
    });
    const granted = before.every((it) => covers(it, points)) && windowWaits.every((wait) => wait === 0);
    if (!granted) return { granted, balances: before, windowWaits };
    for (const window of windows) this.#addCalls(charge, window, now);
    const taken = { points: -points, billed: -points };
    return { granted, balances: before.map((it) => this.#write(charge, credited(it, taken))), windowWaits };
  }

  async refund(refund: Refund): Promise<void> {
    this.credit(refund);
  }

  credit(refund: Refund): void {
    for (const reserved of refund.reserved)
      this.#write(refund, credited(this.#read(refund, reserved.allowance, this.#clock()), refund, reserved));
  }

  /** Takes over what another store has answered. Of a window it learns only this charge's calls, or that it is full. */
  adopt(charge: Charge, { granted, balances, windowWaits }: Reservation): void {
    for (const balance of balances) this.#write(charge, balance);
    if (charge.windows.length === 0) return;
    for (const [index, window] of charge.windows.entries()) {
      const [now, wait] = [this.#clock(), windowWaits[index]];
      if (granted) this.#addCalls(charge, window, now);
      else if (wait) {
        const calls = Array<number>(window.limit).fill(now + wait - window.ms);
        this.#windows.set(windowKeyOf(charge, window.name), calls);
      }
    }
  }

  /** For a quota of which more is known to be used than this store has counted. */
  protected countAtLeast(charge: Charge, allowance: Allowance, quota: QuotaName, points: number): void {
    const balance = this.#read(charge, allowance, this.#clock());
    const { used, month } = balance;
    if (quota === 'daily') this.#write(charge, { ...balance, used: Math.max(used, points) });
    else if (month)
      this.#write(charge, { ...balance, month: { ...month, used: Math.max(month.used, points) } });
  }

  #read(charge: Charge | Refund, allowance: Allowance, now: number): Balance {
    if (allowance.exempt) return balanceAt(allowance, now);
    const key = keyOf(charge, allowance);
    if ((this.#buckets.peek(key)?.fullAt ?? now) <= now) this.#buckets.delete(key);
    const use = this.#days.peek(key);
    if (use && dayEnd(use) <= now) this.#days.delete(key);
    if ((this.#months.peek(key)?.resetAt ?? now) <= now) this.#months.delete(key);
    return balanceAt(
      allowance,
      now,
      this.#buckets.get(key),
      allowance.dailyQuota == null ? undefined : this.#days.get(key),
      allowance.monthlyQuota == null ? undefined : this.#months.get(key),
    );
  }

  #write(charge: Charge | Refund, balance: Balance): Balance {
    const { allowance, points, refillsFrom, now, day, used, month } = balance;
    if (allowance.exempt) return balance;
    const key = keyOf(charge, allowance);
    const fullAt = Math.max(refillsFrom, now + msUntilFull(allowance, balance));
    if (fullAt > now) this.#buckets.set(key, { points, refillsFrom, fullAt });
    else this.#buckets.delete(key);
    if (allowance.dailyQuota != null) this.#days.set(key, { day, used });
    if (month) this.#months.set(key, month);
    if (Math.abs(now - this.#sweptAt) >= SWEEP_EVERY_MS) this.#sweep(now);
    return balance;
  }

  /** Forgets the least recently used buckets that have refilled, since most callers never come back. */
  #sweep(now: number): void {
    this.#sweptAt = now;
    while ((this.#buckets.rvalues().next().value?.fullAt ?? Number.POSITIVE_INFINITY) <= now)
      this.#buckets.pop();
  }

  #callsIn(charge: Charge, { name, ms }: Window, now: number): number[] {
    const key = windowKeyOf(charge, name);
    const times = this.#windows.get(key)?.filter((time) => time + ms > now) ?? [];
    if (times.length > 0) this.#windows.set(key, times);
    else this.#windows.delete(key);
    return times;
  }

  #addCalls(charge: Charge, window: Window, now: number): void {
    const times = this.#callsIn(charge, window, now);
    const added = Array<number>(window.calls).fill(Math.max(now, times.at(-1) ?? now));
    this.#windows.set(windowKeyOf(charge, window.name), times.concat(added));
  }
}
