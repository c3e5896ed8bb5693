import { type Client, nameOf, payersOf } from './client.ts';
import { retryLater } from './refusal.ts';

/** Nobody knows when a request will end. This is about as long as one takes. */
const RETRY_MS = 100;

/** Counts each client's requests under way in this process. A client with none has no entry. */
export class InFlight {
  readonly #counts = new Map<string, number>();

  /** Runs `work` in one of the client's places, or throws a `Refusal` if they are all taken. */
  async within<Result>(client: Client, work: () => Promise<Result>): Promise<Result> {
    const places = payersOf(client).map((payer) => ({ name: nameOf(payer), max: payer.plan.maxInFlight }));
    const full = places.find(({ name, max }) => max !== undefined && this.#count(name) >= max);
    if (full) {
      throw retryLater(
        'TOO_MANY_IN_FLIGHT',
        `At most ${full.max} requests may be under way at once.`,
        RETRY_MS,
        'in-flight',
      );
    }
    for (const { name } of places) this.#add(name, 1);
    try {
      return await work();
    } finally {
      for (const { name } of places) this.#add(name, -1);
    }
  }

  #count(name: string): number {
    return this.#counts.get(name) ?? 0;
  }

  #add(name: string, change: number): void {
    const count = this.#count(name) + change;
    if (count > 0) this.#counts.set(name, count);
    else this.#counts.delete(name);
  }
}
