import { and, eq, gt, lt, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, deleteInBatches } from '../../platform/database/sql.ts';
import { atMost } from '../../utils/at-most.ts';
import type { Deprecation } from '../policy/policy.ts';
import { deprecatedUses } from './tables.ts';

const WRITE_EVERY_MS = 10 * 60_000;
const MAX_REMEMBERED = 100_000;

/** Who still uses each deprecated field and route. */
export class DeprecatedUses {
  readonly #deprecations: () => Readonly<Record<string, Deprecation>>;
  readonly #db: Database;
  readonly #written = new LRUCache<string, true>({ ...atMost(MAX_REMEMBERED), ttl: WRITE_EVERY_MS });

  constructor(db: Database, deprecations: () => Readonly<Record<string, Deprecation>>) {
    this.#db = db;
    this.#deprecations = deprecations;
  }

  get deprecations(): Readonly<Record<string, Deprecation>> {
    return this.#deprecations();
  }

  /** The request does not wait for the write. One that fails is made again at the next use. */
  record(name: string, clientId: string): void {
    const key = `${name} ${clientId}`;
    if (this.#written.has(key)) return;
    this.#written.set(key, true);
    this.#db
      .insert(deprecatedUses)
      .values({ name, clientId, lastUsedAt: currentInstant })
      .onConflictDoUpdate({
        target: [deprecatedUses.name, deprecatedUses.clientId],
        set: { lastUsedAt: currentInstant },
      })
      .catch(() => this.#written.delete(key));
  }

  list(name: string, first: number, afterClientId: string) {
    const isListed = and(eq(deprecatedUses.name, name), gt(deprecatedUses.clientId, afterClientId));
    return this.#db
      .select()
      .from(deprecatedUses)
      .where(isListed)
      .orderBy(deprecatedUses.clientId)
      .limit(first);
  }
}

export function deleteExpiredUses(db: Database): Promise<void> {
  return deleteInBatches(db, deprecatedUses, lt(deprecatedUses.lastUsedAt, sql`now() - interval '90 days'`));
}
