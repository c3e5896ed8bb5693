import { and, desc, eq, gt, ne, notInArray, type SQL, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant } from '../../platform/database/sql.ts';
import { generateSecret, sha256 } from '../../platform/secrets.ts';
import { tokens } from './tables.ts';

const TOKEN_PREFIX = 'cst_';
const MAX_TOKENS_PER_MEMBER = 100;
/** How long another instance may go on accepting a revoked token. */
const CACHE_MS = 3000;
const MAX_CACHED = 50_000;

const isLive = gt(tokens.lastUsedAt, sql`now() - interval '90 days'`);

export interface Session {
  readonly memberId: number;
  readonly tokenHash: string;
}

/** Members' tokens: issued, verified and revoked. */
export class Sessions {
  readonly #db: Database;
  readonly #verified = new LRUCache<string, Session>({
    max: MAX_CACHED,
    ttl: CACHE_MS,
    // Revoking a token while it is being looked up must not fail that lookup's request.
    ignoreFetchAbort: true,
    fetchMethod: (tokenHash) => this.#lookUp(tokenHash),
  });

  constructor(db: Database) {
    this.#db = db;
  }

  /** Undefined for a token that is unknown, expired or revoked. */
  async verify(token: string): Promise<Session | undefined> {
    return token.startsWith(TOKEN_PREFIX) ? this.#verified.fetch(sha256(token)) : undefined;
  }

  /** Also drops the member's expired tokens, and the least recently used past the limit. */
  async issue(tx: Database, memberId: number): Promise<string> {
    const token = generateSecret(TOKEN_PREFIX);
    await tx.insert(tokens).values({ hash: sha256(token), userId: memberId });
    const isMembers = eq(tokens.userId, memberId);
    const kept = tx
      .select({ hash: tokens.hash })
      .from(tokens)
      .where(and(isMembers, isLive))
      .orderBy(desc(tokens.lastUsedAt))
      .limit(MAX_TOKENS_PER_MEMBER);
    await this.#revokeWhere(tx, isMembers, notInArray(tokens.hash, kept));
    return token;
  }

  revoke({ tokenHash }: Session): Promise<void> {
    return this.#revokeWhere(this.#db, eq(tokens.hash, tokenHash));
  }

  revokeOthers(tx: Database, { memberId, tokenHash }: Session): Promise<void> {
    return this.#revokeWhere(tx, eq(tokens.userId, memberId), ne(tokens.hash, tokenHash));
  }

  async #revokeWhere(db: Database, ...conditions: SQL[]): Promise<void> {
    const revoked = await db
      .delete(tokens)
      .where(and(...conditions))
      .returning({ hash: tokens.hash });
    for (const { hash } of revoked) this.#verified.delete(hash);
  }

  async #lookUp(tokenHash: string): Promise<Session | undefined> {
    const isToken = eq(tokens.hash, tokenHash);
    const [found] = await this.#db
      .select({
        memberId: tokens.userId,
        isStale: sql<boolean>`${tokens.lastUsedAt} < now() - interval '1 minute'`,
      })
      .from(tokens)
      .where(and(isToken, isLive));
    // At most one write a minute for a token in steady use.
    if (found?.isStale) await this.#db.update(tokens).set({ lastUsedAt: currentInstant }).where(isToken);
    return found && { memberId: found.memberId, tokenHash };
  }
}
