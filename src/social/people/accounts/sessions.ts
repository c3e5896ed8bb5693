import { and, desc, eq, gt, ne, notInArray, type SQL, sql } from 'drizzle-orm';
import type { Credentials } from '../../../platform/credentials.ts';
import type { Database } from '../../../platform/database/database.ts';
import { prepared } from '../../../platform/database/prepared.ts';
import { currentInstant, isAnyOf } from '../../../platform/database/sql.ts';
import type { Session } from '../../core/graph/context.ts';
import { tokens, users } from '../../core/tables/people.ts';
import { Grants } from '../oauth/grants.ts';
import { sessionCredentials, suspensionReason } from './session-credentials.ts';

const TOKEN_PREFIX = 'cst_';
const MAX_TOKENS_PER_MEMBER = 100;
const MAX_USER_AGENT_LENGTH = 200;

/** A device's id is the start of its token's hash, which is of no use to someone who sees it. */
export const deviceId = sql`'ses_' || left(${tokens.hash}, 20)`;
export const DEVICE_ID = /^ses_[\da-f]{20}$/;

export const isLive = gt(tokens.lastUsedAt, sql`now() - interval '90 days'`);

const findTokens = prepared((db) =>
  db
    .select({
      tokenHash: tokens.hash,
      memberId: tokens.userId,
      isSuspended: sql<boolean>`${users.status} = 'suspended'`,
      suspensionReason,
      isStale: sql<boolean>`${tokens.lastUsedAt} < now() - interval '1 minute'`,
    })
    .from(tokens)
    .innerJoin(users, and(eq(users.id, tokens.userId), ne(users.status, 'deleted')))
    .where(
      and(sql`${tokens.hash} in (select unnest((select ${sql.placeholder('hashes')}::text[])))`, isLive),
    ),
);

/** Members' tokens: issued, verified and revoked. */
export class Sessions {
  readonly tokens = sessionCredentials(TOKEN_PREFIX, (hashes) => this.#lookUp(hashes));
  readonly grants: Grants;
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
    this.grants = new Grants(db);
  }

  /** The cache that would know a token: a device's, or an app's. */
  credentialsFor(token: string): Credentials<Session> {
    return this.tokens.isOfThisKind(token) ? this.tokens : this.grants.accessTokens;
  }

  /** Undefined if the session has ended. */
  reread({ tokenHash, partnerId }: Session): Promise<Session | undefined> {
    return (partnerId ? this.grants.accessTokens : this.tokens).reread(tokenHash);
  }

  /** Also revokes the member's expired tokens, and the least recently used ones beyond the limit. */
  async issue(tx: Database, memberId: number, userAgent?: string): Promise<string> {
    const { secret, hash } = this.tokens.generate();
    await tx.insert(tokens).values({
      hash,
      userId: memberId,
      createdAt: currentInstant,
      userAgent: userAgent?.slice(0, MAX_USER_AGENT_LENGTH),
    });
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

  async revoke({ tokenHash }: Session): Promise<void> {
    await this.#revokeWhere(this.#db, eq(tokens.hash, tokenHash));
  }

  /** Resolves with whether the member had this device. */
  revokeDevice(memberId: number, id: string): Promise<boolean> {
    return this.#revokeWhere(this.#db, eq(tokens.userId, memberId), eq(deviceId, id));
  }

  /** Apps are disconnected too, since whoever knew an old password could have connected one. */
  async revokeAll(tx: Database, memberId: number, except?: Session): Promise<void> {
    await this.#revokeWhere(tx, eq(tokens.userId, memberId), except && ne(tokens.hash, except.tokenHash));
    await this.grants.revokeAll(tx, memberId);
  }

  async #revokeWhere(db: Database, ...conditions: (SQL | undefined)[]): Promise<boolean> {
    const revoked = await db
      .delete(tokens)
      .where(and(...conditions))
      .returning({ hash: tokens.hash });
    for (const { hash } of revoked) this.tokens.forget(hash);
    return revoked.length > 0;
  }

  async #lookUp(hashes: readonly string[]): Promise<Session[]> {
    const found = await findTokens(this.#db, [], { hashes });
    // Record a token's last use at most once a minute. The request does not wait for the write.
    const stale = found.filter(({ isStale }) => isStale).map(({ tokenHash }) => tokenHash);
    if (stale.length > 0)
      this.#db
        .update(tokens)
        .set({ lastUsedAt: currentInstant })
        .where(isAnyOf(tokens.hash, stale))
        .catch(() => {});
    return found;
  }
}
