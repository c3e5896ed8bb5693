import { LRUCache } from 'lru-cache';
import { atMost } from '../../utils/at-most.ts';

const HOUR_MS = 3_600_000;
/** Before limits are enforced, all callers may still seem to have a load balancer's address. */
const IDS_PER_HOUR = { enforcing: 100, observing: 10_000 };
const MAX_REMEMBERED = 100_000;

/** Each id takes a bucket and rows in the ledger, so an address may bring only so many unverified ones in an hour. */
export class UnverifiedIds {
  readonly #admitted = new LRUCache<string, true>({ ...atMost(MAX_REMEMBERED), ttl: HOUR_MS });
  readonly #counts = new LRUCache<string, number>({
    ...atMost(MAX_REMEMBERED),
    ttl: HOUR_MS,
    noUpdateTTL: true,
  });

  admits(address: string, id: string, isEnforcing: boolean): boolean {
    // Each mode has its own count, since the mode can change while the gateway runs.
    const sender = `${isEnforcing} ${address}`;
    const pair = `${sender} ${id}`;
    if (this.#admitted.get(pair)) return true;
    const count = this.#counts.get(sender) ?? 0;
    if (count >= (isEnforcing ? IDS_PER_HOUR.enforcing : IDS_PER_HOUR.observing)) return false;
    this.#counts.set(sender, count + 1);
    this.#admitted.set(pair, true);
    return true;
  }
}
