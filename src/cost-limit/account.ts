import { availablePoints, msUntilFull, msUntilHolds, withPointsAdded } from './budget/bucket.ts';
import type { Bucket, BudgetStore, Level } from './budget/store.ts';
import { assertValidPlan, type Client } from './client.ts';
import { refusal, retryLater } from './refusal.ts';

const STORE_RETRY_MS = 1000;

/** What a client has left. */
export interface Budget {
  readonly capacity: number;
  readonly refillPerSecond: number;
  readonly available: number;
  readonly msUntilFull: number;
  /** Milliseconds since 1970, by the store's clock. */
  readonly fullAt: number;
  /** Set when this budget refused the request. */
  readonly retryAfterMs: number | undefined;
}

export interface AccountOptions {
  readonly store: BudgetStore;
  readonly onStoreError: (error: unknown) => void;
}

/** One request's dealings with its client's budget. */
export class Account {
  /** What the request has been charged so far. */
  charged = 0;
  hasAskedStore = false;
  readonly #options: AccountOptions;
  readonly #bucket: Bucket;
  #level: Level | undefined;
  #retryAfterMs: number | undefined;

  constructor({ id, plan }: Client, options: AccountOptions) {
    assertValidPlan(plan);
    this.#options = options;
    this.#bucket = { id, capacity: plan.capacity, refillPerSecond: plan.refillPerSecond };
  }

  /** Undefined until the store has answered. */
  get budget(): Budget | undefined {
    return this.#level && this.#budgetAt(this.#level);
  }

  /** Takes the points, or throws a `Refusal` and takes nothing. */
  async reserve(points: number): Promise<Budget> {
    this.hasAskedStore = true;
    const { granted, level } = await this.#options.store
      .reserve(this.#bucket, points)
      .catch((error: unknown) => {
        this.#options.onStoreError(error);
        throw retryLater(
          'SERVICE_UNAVAILABLE',
          'Budgets cannot be read right now. Try again.',
          STORE_RETRY_MS,
        );
      });
    this.#level = level;
    if (!granted) throw this.#shortfall(level, points);
    this.charged = points;
    return this.#budgetAt(level);
  }

  /** Makes `points` the final charge. The response does not wait for the store. */
  settle(points: number): void {
    const difference = this.charged - points;
    if (difference === 0 || !this.#level) return;
    this.#options.store.refund(this.#bucket, difference).catch(this.#options.onStoreError);
    this.#level = withPointsAdded(this.#bucket, this.#level, difference);
    this.charged = points;
  }

  #shortfall(level: Level, points: number) {
    if (points > this.#bucket.capacity) return tooCostly(points, this.#bucket.capacity);
    this.#retryAfterMs = msUntilHolds(this.#bucket, level, points);
    return retryLater(
      'RATE_LIMITED',
      `The request costs ${inPoints(points)} and the budget holds ${availablePoints(level)}. Retry in ${this.#retryAfterMs} ms.`,
      this.#retryAfterMs,
    );
  }

  #budgetAt(level: Level): Budget {
    const untilFull = msUntilFull(this.#bucket, level);
    return {
      capacity: this.#bucket.capacity,
      refillPerSecond: this.#bucket.refillPerSecond,
      available: availablePoints(level),
      msUntilFull: untilFull,
      fullAt: level.now + untilFull,
      retryAfterMs: this.#retryAfterMs,
    };
  }
}

export function tooCostly(cost: number, maxCost: number) {
  return refusal(
    'MAX_COST_EXCEEDED',
    `The request costs ${inPoints(cost)}, and one request may cost ${maxCost}. Ask for smaller pages, or split it.`,
    { cost, maxCost },
  );
}

function inPoints(points: number): string {
  return points === 1 ? '1 point' : `${points} points`;
}
