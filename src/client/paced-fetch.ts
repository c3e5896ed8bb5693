import { PacingError } from './errors.ts';
import { type PacedFetchOptions, type ResolvedOptions, resolveOptions } from './options.ts';
import { PriceCache } from './price-cache.ts';
import { prepareRequest } from './request.ts';
import { Scheduler } from './scheduler.ts';
import { sendWithRetries } from './send.ts';

const MAX_IDLE_SCHEDULERS = 1000;

/**
 * Creates a `fetch` that delays each request until the budget has enough points, and retries when that is
 * safe.
 */
export function createPacedFetch(given: PacedFetchOptions = {}): typeof fetch {
  const options = resolveOptions(given);
  const schedulers = new SchedulerPool(options);
  let unfinished = 0;

  return async function pacedFetch(input, init) {
    if (unfinished >= options.maxQueued)
      throw new PacingError(
        'QUEUE_FULL',
        `The maxQueued limit is reached: ${unfinished} requests are already waiting or running.`,
      );
    const calledAt = performance.now();
    unfinished++;
    try {
      const prepared = await prepareRequest(input, init);
      const pending = { prepared, calledAt, deadline: calledAt + options.maxWait };
      return await schedulers.use(prepared.budgetKey, (scheduler) =>
        sendWithRetries(pending, scheduler, options),
      );
    } finally {
      unfinished--;
    }
  };
}

/**
 * Keeps one scheduler for each budget. `maxQueued` limits the number of busy schedulers. When there are too
 * many idle ones, the least recently used is dropped.
 */
class SchedulerPool {
  readonly #options: ResolvedOptions;
  readonly #prices = new PriceCache();
  readonly #busy = new Map<string, { readonly scheduler: Scheduler; calls: number }>();
  readonly #idle = new Map<string, Scheduler>();

  constructor(options: ResolvedOptions) {
    this.#options = options;
  }

  async use<Result>(budgetKey: string, work: (scheduler: Scheduler) => Promise<Result>): Promise<Result> {
    const busy = this.#busy.get(budgetKey) ?? {
      scheduler: this.#idle.get(budgetKey) ?? new Scheduler(this.#options, this.#prices),
      calls: 0,
    };
    this.#idle.delete(budgetKey);
    this.#busy.set(budgetKey, busy);
    busy.calls++;
    try {
      return await work(busy.scheduler);
    } finally {
      if (--busy.calls === 0) this.#markIdle(budgetKey, busy.scheduler);
    }
  }

  #markIdle(budgetKey: string, scheduler: Scheduler): void {
    this.#busy.delete(budgetKey);
    this.#idle.set(budgetKey, scheduler);
    const [longestIdle = budgetKey] = this.#idle.keys();
    if (this.#idle.size > MAX_IDLE_SCHEDULERS) this.#idle.delete(longestIdle);
  }
}
