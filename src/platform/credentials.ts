import { LRUCache } from 'lru-cache';
import { atMost } from '../utils/at-most.ts';
import { generateSecret, sha256 } from './secrets.ts';

/** How long another instance may go on accepting a revoked credential. */
const FRESH_MS = 3000;
const FAMILIAR_MS = 24 * 60 * 60 * 1000;
const MAX_CACHED = 50_000;

/**
 * Generates and verifies one kind of secret, such as API keys. A secret is recognised by its prefix and
 * stored as a hash. Its holder is cached for a few seconds.
 */
export class Credentials<Holder extends object> {
  readonly #prefix: string;
  readonly #holders: LRUCache<string, Holder>;
  readonly #familiar = new LRUCache<string, true>({ ...atMost(MAX_CACHED), ttl: FAMILIAR_MS });

  constructor(prefix: string, lookUp: (hash: string) => Promise<Holder | undefined>) {
    this.#prefix = prefix;
    this.#holders = new LRUCache<string, Holder>({
      ...atMost(MAX_CACHED),
      ttl: FRESH_MS,
      // If `forget` is called during a lookup, the request that is waiting for the lookup must not fail.
      ignoreFetchAbort: true,
      fetchMethod: async (hash) => {
        const holder = await lookUp(hash);
        this.#familiar.set(hash, holder && true);
        return holder;
      },
    });
  }

  generate(): { secret: string; hash: string } {
    const secret = generateSecret(this.#prefix);
    const hash = sha256(secret);
    this.#familiar.set(hash, true);
    return { secret, hash };
  }

  isOfThisKind(secret: string): boolean {
    return secret.startsWith(this.#prefix);
  }

  /** Undefined for a secret that is unknown, expired or revoked. */
  async verify(secret: string): Promise<Holder | undefined> {
    if (!this.isOfThisKind(secret)) return undefined;
    const hash = sha256(secret);
    return this.#holders.get(hash) ?? this.#holders.fetch(hash);
  }

  /** The holder as the database has it now. */
  reread(hash: string): Promise<Holder | undefined> {
    this.forget(hash);
    return this.#holders.fetch(hash);
  }

  /** Whether this process has issued the secret, or verified it successfully, in the last 24 hours. */
  isFamiliar(secret: string): boolean {
    return this.#familiar.has(sha256(secret));
  }

  /** Drops the cached holder, so that the next use of the secret looks it up again. */
  forget(hash: string): void {
    this.#holders.delete(hash);
  }
}
