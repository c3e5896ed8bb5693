import { and, eq, gt, isNull, or, sql } from 'drizzle-orm';
import { Credentials } from '../../platform/credentials.ts';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../platform/database/sql.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import { KEY_PREFIX, type Page } from './ids.ts';
import { keyInput } from './inputs.ts';
import { type ApiKey, apiKeys, lockClient } from './tables.ts';

const MAX_LIVE_KEYS = 100;

const isLive = and(
  isNull(apiKeys.revokedAt),
  or(isNull(apiKeys.expiresAt), gt(apiKeys.expiresAt, sql`now()`)),
);

export type KeyTerms = Pick<ApiKey, 'id' | 'clientId' | 'scope' | 'expiresAt'>;

/** The gateway's own keys. A revocation holds at once on this instance, and within seconds on the others. */
export class ApiKeys extends Credentials<KeyTerms> {
  readonly #db: Database;

  /** `verify` gives a key only after `loadClient` has resolved for its client. */
  constructor(db: Database, loadClient: (id: string) => Promise<unknown>) {
    super(KEY_PREFIX, async (hash) => {
      const key = await useKey(db, hash);
      if (key) await loadClient(key.clientId);
      return key;
    });
    this.#db = db;
  }

  list(clientId: string, { first, afterId }: Page): Promise<ApiKey[]> {
    const isListed = and(eq(apiKeys.clientId, clientId), gt(apiKeys.id, afterId));
    return this.#db.select().from(apiKeys).where(isListed).orderBy(apiKeys.id).limit(first);
  }

  listLive(clientId: string): Promise<ApiKey[]> {
    const isListed = and(eq(apiKeys.clientId, clientId), isLive);
    return this.#db.select().from(apiKeys).where(isListed).orderBy(apiKeys.id);
  }

  createdInLastDay(clientId: string): Promise<number> {
    const isRecent = gt(apiKeys.createdAt, sql`now() - interval '1 day'`);
    return this.#db.$count(apiKeys, and(eq(apiKeys.clientId, clientId), isRecent));
  }

  async create(
    clientId: string,
    input: { label?: string | null; scope?: string | null; expiresAt?: Date | null } = {},
  ): Promise<ApiKey & { secret: string }> {
    const terms = parseInput(keyInput, input);
    return this.#db.transaction(async (tx) => {
      await lockClient(tx, clientId);
      if ((await tx.$count(apiKeys, and(eq(apiKeys.clientId, clientId), isLive))) >= MAX_LIVE_KEYS)
        throw fieldError('CONFLICT', `A partner may have ${MAX_LIVE_KEYS} keys. Revoke one first.`);
      const { secret, hash } = this.generate();
      const row = { ...terms, clientId, hash };
      return { ...onlyRow(await tx.insert(apiKeys).values(row).returning()), secret };
    });
  }

  /** With `ownerId`, another client's key looks like one that does not exist. */
  async revoke(id: number, ownerId?: string): Promise<ApiKey> {
    const [key] = await this.#db
      .update(apiKeys)
      .set({ revokedAt: sql`coalesce(${apiKeys.revokedAt}, ${currentInstant})` })
      .where(and(eq(apiKeys.id, id), ownerId === undefined ? undefined : eq(apiKeys.clientId, ownerId)))
      .returning();
    if (!key) throw fieldError('NOT_FOUND', 'There is no such key.');
    this.forget(key.hash);
    return key;
  }
}

/** Finds a live key, and notes its use at most once a minute. */
async function useKey(db: Database, hash: string): Promise<KeyTerms | undefined> {
  const { id, clientId, scope, expiresAt, lastUsedAt } = apiKeys;
  const isKey = eq(apiKeys.hash, hash);
  const [found] = await db
    .select({
      key: { id, clientId, scope, expiresAt },
      isStale: sql<boolean>`coalesce(${lastUsedAt} < now() - interval '1 minute', true)`,
    })
    .from(apiKeys)
    .where(and(isKey, isLive));
  if (found?.isStale) await db.update(apiKeys).set({ lastUsedAt: currentInstant }).where(isKey);
  return found?.key;
}
