import { isDeepStrictEqual } from 'node:util';
import { and, eq, gt, isNull, or, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { Credentials, FRESH_MS } from '../../platform/credentials.ts';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../platform/database/sql.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput, text } from '../../platform/graphql/input.ts';
import { atMost } from '../../utils/at-most.ts';
import type { PlansPolicy } from '../policy/plans.ts';
import { KEY_PREFIX, partnerIds } from './ids.ts';
import type { NamedPlan, Plans } from './plans.ts';
import { redirectUris } from './redirect-uris.ts';
import { type ApiKey, apiKeys, type Partner, partners } from './tables.ts';

const MAX_LIVE_KEYS = 100;
const MAX_CACHED_PARTNERS = 10_000;

/** Shown in terminals and logs. */
const caption = text(1, 100)
  .trim()
  .regex(/^\P{Cc}+$/u, 'must be one line that is not blank');

const changesInput = z.object({
  name: caption.optional(),
  plan: z.string('cannot be null').optional(),
  overrides: z.looseObject({}).nullish(),
  suspended: z.boolean('cannot be null').optional(),
  redirectUris: redirectUris.optional(),
  isPublicClient: z.boolean('cannot be null').optional(),
});

const keyInput = z.object({
  label: z.preprocess((label) => label || null, caption.nullable()),
  scope: z.literal('read', 'must be "read", or be left out').nullish(),
  expiresAt: z
    .date()
    .refine((date) => date > new Date(), 'must be in the future')
    .nullish(),
});

const isLive = and(
  isNull(apiKeys.revokedAt),
  or(isNull(apiKeys.expiresAt), gt(apiKeys.expiresAt, sql`now()`)),
);

export type KeyTerms = Pick<ApiKey, 'id' | 'partnerId' | 'scope' | 'expiresAt'>;

/** A partner, as a request finds it. */
export interface CallingPartner {
  readonly id: string;
  readonly plan: NamedPlan;
  readonly suspended: boolean;
  /** Undefined if the request has only a token that was issued to the partner. */
  readonly key?: KeyTerms;
}

export interface Page {
  readonly first: number;
  readonly afterId: number;
}

/** Partners and their keys. A change holds at once on this instance, and within seconds on the others. */
export class Directory {
  readonly keys = new Credentials(KEY_PREFIX, (hash) => this.#holderOf(hash));
  readonly plans: Plans;
  readonly #db: Database;
  readonly #recent = new LRUCache<number, Partner>({
    ...atMost(MAX_CACHED_PARTNERS),
    ttl: FRESH_MS,
    ignoreFetchAbort: true,
    fetchMethod: (id) => this.find(id),
  });

  constructor(db: Database, plans: Plans) {
    this.#db = db;
    this.plans = plans;
  }

  /** A cached key holds its partner's terms, so each is looked up again. */
  replacePlans(policy: PlansPolicy): void {
    const before = this.plans.all;
    this.plans.replace(policy);
    if (!isDeepStrictEqual(before, this.plans.all)) this.keys.forgetAll();
  }

  async find(id: number): Promise<Partner | undefined> {
    return (await this.#db.select().from(partners).where(eq(partners.id, id)))[0];
  }

  /** By an id such as `prt_1`. It is cached for as long as a key is. */
  async findCached(id: string): Promise<Partner | undefined> {
    const serial = partnerIds.read(id);
    return serial === undefined ? undefined : this.#recent.fetch(serial);
  }

  asCaller(partner: Partner, key?: KeyTerms): CallingPartner {
    return {
      id: partnerIds.format(partner.id),
      plan: this.plans.of(partner),
      suspended: partner.suspended,
      key,
    };
  }

  list({ first, afterId }: Page): Promise<Partner[]> {
    return this.#db.select().from(partners).where(gt(partners.id, afterId)).orderBy(partners.id).limit(first);
  }

  listKeys(partnerId: number, { first, afterId }: Page): Promise<ApiKey[]> {
    const isListed = and(eq(apiKeys.partnerId, partnerId), gt(apiKeys.id, afterId));
    return this.#db.select().from(apiKeys).where(isListed).orderBy(apiKeys.id).limit(first);
  }

  liveKeys(partnerId: number): Promise<ApiKey[]> {
    const isListed = and(eq(apiKeys.partnerId, partnerId), isLive);
    return this.#db.select().from(apiKeys).where(isListed).orderBy(apiKeys.id);
  }

  async create({
    name,
    plan,
    overrides,
  }: {
    name: string;
    plan: string;
    overrides?: object | null;
  }): Promise<Partner> {
    this.plans.assertExists(plan);
    const row = {
      name: parseInput(caption, name, 'name'),
      plan,
      overrides: this.plans.override({ plan, overrides: {} }, overrides ?? {}),
    };
    return onlyRow(await this.#db.insert(partners).values(row).returning());
  }

  async update(id: number, input: unknown): Promise<Partner> {
    const { overrides, ...changes } = parseInput(changesInput, input);
    if (changes.plan !== undefined) this.plans.assertExists(changes.plan);
    const updated = await this.#db.transaction(async (tx) => {
      const { id: _, ...partner } = { ...(await locked(tx, id)), ...changes };
      if (overrides !== undefined)
        partner.overrides = overrides ? this.plans.override(partner, overrides) : {};
      return onlyRow(await tx.update(partners).set(partner).where(eq(partners.id, id)).returning());
    });
    this.#recent.delete(id);
    for (const { hash } of await this.liveKeys(id)) this.keys.forget(hash);
    return updated;
  }

  async createKey(
    partnerId: number,
    label?: unknown,
    limits: { scope?: unknown; expiresAt?: Date | null } = {},
  ): Promise<ApiKey & { secret: string }> {
    const terms = parseInput(keyInput, { ...limits, label });
    return this.#db.transaction(async (tx) => {
      await locked(tx, partnerId);
      if ((await tx.$count(apiKeys, and(eq(apiKeys.partnerId, partnerId), isLive))) >= MAX_LIVE_KEYS) {
        throw fieldError('CONFLICT', `A partner may have ${MAX_LIVE_KEYS} keys. Revoke one first.`);
      }
      const { secret, hash } = this.keys.generate();
      const key = onlyRow(
        await tx
          .insert(apiKeys)
          .values({ ...terms, partnerId, hash })
          .returning(),
      );
      return { ...key, secret };
    });
  }

  async revokeKey(id: number): Promise<ApiKey> {
    const [key] = await this.#db
      .update(apiKeys)
      .set({ revokedAt: sql`coalesce(${apiKeys.revokedAt}, ${currentInstant})` })
      .where(eq(apiKeys.id, id))
      .returning();
    if (!key) throw fieldError('NOT_FOUND', 'There is no such key.');
    this.keys.forget(key.hash);
    return key;
  }

  async #holderOf(hash: string): Promise<CallingPartner | undefined> {
    const isKey = eq(apiKeys.hash, hash);
    const [found] = await this.#db
      .select({
        partner: partners,
        key: {
          id: apiKeys.id,
          partnerId: apiKeys.partnerId,
          scope: apiKeys.scope,
          expiresAt: apiKeys.expiresAt,
        },
        isStale: sql<boolean>`coalesce(${apiKeys.lastUsedAt} < now() - interval '1 minute', true)`,
      })
      .from(apiKeys)
      .innerJoin(partners, eq(partners.id, apiKeys.partnerId))
      .where(and(isKey, isLive));
    if (!found) return undefined;
    if (found.isStale) await this.#db.update(apiKeys).set({ lastUsedAt: currentInstant }).where(isKey);
    return this.asCaller(found.partner, found.key);
  }
}

async function locked(tx: Database, id: number): Promise<Partner> {
  const [partner] = await tx.select().from(partners).where(eq(partners.id, id)).for('no key update');
  if (!partner) throw fieldError('NOT_FOUND', 'There is no such partner.');
  return partner;
}
