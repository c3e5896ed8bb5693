import type { Answer } from './answer.ts';
import type { Call } from './call.ts';
import { type QuotaExceededError, waitTooLong } from './errors.ts';
import { type Hold, Mirror } from './mirror.ts';
import type { Settings } from './options.ts';
import type { Prices } from './prices.ts';
import { Queue, type Ticket, type Waiter } from './queue.ts';
import { quotaErrorIn } from './retry.ts';
import { at } from './timers.ts';

/** For a server that answers and reports no budget: as many as a browser opens. */
const UNMETERED_IN_FLIGHT = 6;
/** A throttle is free and tells the price, so a guess is not worth a longer wait than this. */
const GUESS_SECONDS = 2;
/** A raised quota takes this long to reach every instance. After it, the server is asked again. */
const QUOTA_MEMORY_MS = 5000;

/** One credential's requests. They leave in order, so cheap ones cannot starve a costly one. */
export class Lane {
  /** As the server last reported. */
  honoursKeys = false;
  readonly #settings: Settings;
  readonly #prices: Prices;
  readonly #mirror = new Mirror();
  readonly #queue = new Queue<Hold>(() => this.#advance());
  /** The price keys of requests that are under way with a guess. Their likes wait for the answer. */
  readonly #guessed = new Set<number>();
  #inFlight = 0;
  #hasBeenAnswered = false;
  #quotaRefusal: { readonly error: QuotaExceededError; readonly heardAt: number } | undefined;
  #cancelTimer = () => {};

  constructor(settings: Settings, prices: Prices) {
    this.#settings = settings;
    this.#prices = prices;
  }

  /** Resolves when the request may leave. Follow it with `leave`. */
  enter(ticket: Ticket): Promise<Hold> {
    return new Promise((resolve, reject) => {
      const { request, operationName } = ticket.call;
      if (request.signal.aborted) return reject(request.signal.reason);
      const waiter = this.#queue.add(ticket, resolve, reject);
      this.#advance();
      if (waiter.isWaiting && !waiter.hasToldWait)
        this.#settings.onWait({ reason: 'queue', ms: undefined, operationName });
    });
  }

  leave(call: Call, hold: Hold, answer: Answer | undefined): void {
    const now = performance.now();
    this.#inFlight--;
    this.#guessed.delete(call.priceKey.exact);
    if (answer) this.#learn(call, answer, now);
    // A request that does not say what it was charged is taken to have paid its price.
    const assumed = answer?.mayHaveRun === false ? 0 : (this.#prices.known(call.priceKey) ?? hold.price);
    this.#mirror.settle(hold, answer?.charged ?? assumed, answer, now);
    // Later, so that a throttled request is back in its place by then.
    queueMicrotask(() => this.#advance());
  }

  #learn({ priceKey, isEstimate }: Call, answer: Answer, now: number): void {
    const { response, code, requested, budget } = answer;
    this.#hasBeenAnswered ||= response.status < 429;
    // Neither of these takes its price, so neither should wait for it.
    if (isEstimate || code === 'MAX_COST_EXCEEDED') this.#prices.learn(priceKey, 1);
    else if (requested !== undefined) this.#prices.learn(priceKey, requested);
    // A stream or a cached response tells no price. A throttle will, if it matters.
    else if (response.ok && !budget) this.#prices.learn(priceKey, this.#prices.known(priceKey) ?? 1);
    const error = quotaErrorIn(answer);
    if (error) this.#quotaRefusal = { error, heardAt: now };
    if (!budget) return;
    this.honoursKeys = answer.honoursKeys;
    this.#settings.onBudget(budget);
  }

  #advance(): void {
    this.#cancelTimer();
    while (this.#inFlight < this.#maxInFlight()) {
      const next = this.#queue.first(({ call }) => !this.#guessed.has(call.priceKey.exact));
      if (!next) return;
      const readyAt = this.#admitOrRefuse(next, performance.now());
      if (readyAt === undefined) continue;
      this.#cancelTimer = at(readyAt, () => this.#advance());
      return;
    }
  }

  /** If it can do neither yet, returns when to try again. */
  #admitOrRefuse(waiter: Waiter<Hold>, now: number): number | undefined {
    const { call, deadline, notBefore = now } = waiter;
    const { budget } = this.#mirror;
    const known = this.#prices.known(call.priceKey);
    const mostForGuess = GUESS_SECONDS * (budget?.refillPerSecond ?? 0);
    const price = known ?? Math.min(this.#prices.guess(call.priceKey), mostForGuess);
    const bucket = this.#mirror.waitFor(price, now);

    // No wait helps a request that the quota cannot hold, and none should fail for a guess. The server decides.
    const isOverQuota = (known ?? 1) > (budget?.daily?.remaining ?? Number.POSITIVE_INFINITY);
    const skipsBucket = isOverQuota || (known === undefined && now + bucket.ms > deadline);
    const readyAt = Math.max(notBefore, skipsBucket ? now : now + bucket.ms);
    const quotaError = isOverQuota && this.#quotaErrorFor(waiter, now);

    if (quotaError) waiter.refuse(quotaError);
    else if (readyAt <= now) {
      this.#inFlight++;
      if (budget && known === undefined) this.#guessed.add(call.priceKey.exact);
      waiter.admit(this.#mirror.hold(price, now));
    } else if (!skipsBucket && now + bucket.soonest > deadline) waiter.refuse(waitTooLong(bucket.soonest));
    else {
      if (!waiter.hasToldWait)
        this.#settings.onWait({ reason: 'budget', ms: bucket.ms, operationName: call.operationName });
      waiter.hasToldWait = true;
      return readyAt;
    }
    return undefined;
  }

  #quotaErrorFor({ deadline }: Ticket, now: number): QuotaExceededError | undefined {
    if (!this.#quotaRefusal) return undefined;
    const { error, heardAt } = this.#quotaRefusal;
    return now - heardAt < QUOTA_MEMORY_MS && heardAt + error.retryAfterMs > deadline ? error : undefined;
  }

  /** The first request goes alone, to learn the budget. */
  #maxInFlight(): number {
    const { budget } = this.#mirror;
    const own = this.#settings.maxInFlight;
    if (budget) return Math.max(1, Math.min(own, budget.maxInFlight ?? own));
    return this.#hasBeenAnswered ? Math.min(own, UNMETERED_IN_FLIGHT) : 1;
  }
}
