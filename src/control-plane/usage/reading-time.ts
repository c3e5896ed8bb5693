import { setTimeout as sleep } from 'node:timers/promises';
import { RefusalError, throttled } from '../../cost-limit/index.ts';
import { LocalRateLimiter } from '../../utils/local-rate-limiter.ts';

/** In milliseconds, for each client on each instance: a tenth of one database connection. */
const RATE = { capacity: 5000, refillPerSecond: 100 };

/** The deposit is held while a read is under way, which bounds those at once. */
const FEES = {
  ledger: { deposit: 1000, least: 100 },
  budget: { deposit: 100, least: 10 },
};

export type Fee = keyof typeof FEES;

/** Usage must be readable with no points left, so it is paid for in the time that it takes. */
export class ReadingTime {
  readonly #limiter = new LocalRateLimiter(RATE);

  /** Throws a `RefusalError` if the reader is in debt. */
  async spend<Result>(readerId: string, fee: Fee, read: () => Promise<Result>): Promise<Result> {
    const wait = this.#limiter.waitFor(readerId);
    if (wait > 0)
      throw new RefusalError(throttled('RATE_LIMITED', 'Usage is being read too often.', wait, 'usage'));
    const { deposit, least } = FEES[fee];
    const startedAt = performance.now();
    this.#limiter.spend(readerId, deposit);
    try {
      return await read();
    } finally {
      this.#limiter.spend(readerId, Math.max(least, performance.now() - startedAt) - deposit);
    }
  }

  /** For a download that has begun, and can no longer be refused. */
  async spendWhenDue<Result>(readerId: string, fee: Fee, read: () => Promise<Result>): Promise<Result> {
    while (this.#limiter.waitFor(readerId) > 0) await sleep(this.#limiter.waitFor(readerId));
    return this.spend(readerId, fee, read);
  }
}
