import { LRUCache } from 'lru-cache';
import { atMost } from '../../utils/at-most.ts';

const IDS_PER_HOUR = 100;
const REMEMBERED = { ...atMost(100_000), ttl: 3_600_000 };

/** Each id takes a bucket and rows in the ledger, so an address may bring only so many unverified ones in an hour. */
export class UnverifiedIds {
  readonly #admitted = new LRUCache<string, true>(REMEMBERED);
  readonly #counts = new LRUCache<string, number>({ ...REMEMBERED, noUpdateTTL: true });

  admits(address: string, id: string): boolean {
    const pair = `${address} ${id}`;
    if (this.#admitted.get(pair)) return true;
    const count = this.#counts.get(address) ?? 0;
    if (count >= IDS_PER_HOUR) return false;
    this.#counts.set(address, count + 1);
    this.#admitted.set(pair, true);
    return true;
  }
}
