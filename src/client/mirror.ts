import type { Answer, Budget } from './answer.ts';

/** A request under way, and the mirror's totals when it left. */
export interface Hold {
  readonly price: number;
  readonly sentAt: number;
  readonly chargedBefore: number;
  readonly refundedBefore: number;
}

/**
 * The server's bucket, as this process reckons it.
 *
 * A response tells the level at some unknown moment of its flight, with an unknown part of the other requests
 * taken out. Copying that would lose points at every answer. So the mirror keeps its own books, and an answer
 * only moves them into the range that it proves.
 */
export class Mirror {
  /** As last reported. Until there is one, everything fits. */
  budget: Budget | undefined;
  /** With finished requests taken out, and not those under way. */
  #level = 0;
  #levelAt = 0;
  #held = 0;
  #charged = 0;
  #refunded = 0;

  /** `soonest` is the wait if every request under way were refunded in full. */
  waitFor(price: number, now: number): { ms: number; soonest: number } {
    if (!this.budget) return { ms: 0, soonest: 0 };
    const { capacity, refillPerSecond } = this.budget;
    const missing = Math.min(price, capacity) - this.#levelOn(now);
    const msFor = (points: number) => Math.max(0, Math.ceil((points * 1000) / refillPerSecond));
    return { ms: msFor(missing + this.#held), soonest: msFor(missing) };
  }

  hold(price: number, now: number): Hold {
    this.#held += price;
    return { price, sentAt: now, chargedBefore: this.#charged, refundedBefore: this.#refunded };
  }

  settle(hold: Hold, charged: number, answer: Answer | undefined, now: number): void {
    this.#held -= hold.price;
    this.#level = this.#levelOn(now) - charged;
    this.#levelAt = now;
    if (answer?.budget) this.#correct(hold, answer.budget, answer.shortOf === 'points');
    this.#charged += charged;
    this.#refunded += Math.max(0, hold.price - charged);
  }

  #correct(hold: Hold, budget: Budget, wasThrottled: boolean): void {
    const { available, capacity, refillPerSecond } = budget;
    const refilled = ((this.#levelAt - hold.sentAt) * refillPerSecond) / 1000;
    const least = available - (this.#charged - hold.chargedBefore);
    // The server rounds down.
    const most = available + 1 + refilled + this.#held + (this.#refunded - hold.refundedBefore);
    const areBooksWrong = wasThrottled || capacity !== this.budget?.capacity;
    this.#level = areBooksWrong ? least : Math.min(Math.max(this.#level, least), most);
    this.budget = budget;
  }

  #levelOn(now: number): number {
    const { capacity = 0, refillPerSecond = 0 } = this.budget ?? {};
    return Math.min(capacity, this.#level + ((now - this.#levelAt) * refillPerSecond) / 1000);
  }
}
