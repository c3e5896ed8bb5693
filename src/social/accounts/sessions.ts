import { and, desc, eq, gt, ne, notInArray, type SQL, sql } from 'drizzle-orm';
import { Credentials } from '../../platform/credentials.ts';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant } from '../../platform/database/sql.ts';
import { tokens } from './tables.ts';

const TOKEN_PREFIX = 'cst_';
const MAX_TOKENS_PER_MEMBER = 100;

const isLive = gt(tokens.lastUsedAt, sql`now() - interval '90 days'`);

export interface Session {
  readonly memberId: number;
  readonly tokenHash: string;
}

/** Members' tokens: issued, verified and revoked. */
export class Sessions {
  readonly tokens = new Credentials(TOKEN_PREFIX, (hash) => this.#lookUp(hash));
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Also drops the member's expired tokens, and the least recently used past the limit. */
  async issue(tx: Database, memberId: number): Promise<string> {
    const { secret, hash } = this.tokens.generate();
    await tx.insert(tokens).values({ hash, userId: memberId });
    const isMembers = eq(tokens.userId, memberId);
    const kept = tx
      .select({ hash: tokens.hash })
      .from(tokens)
      .where(and(isMembers, isLive))
      .orderBy(desc(tokens.lastUsedAt))
      .limit(MAX_TOKENS_PER_MEMBER);
    await this.#revokeWhere(tx, isMembers, notInArray(tokens.hash, kept));
    return secret;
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
    for (const { hash } of revoked) this.tokens.forget(hash);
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
