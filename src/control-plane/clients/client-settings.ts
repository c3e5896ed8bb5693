import { eq, gt, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import type { Logger } from '../../platform/log.ts';
import { repeat } from '../../platform/repeat.ts';
import type { Directory } from './directory.ts';
import type { NamedPlan } from './plans.ts';
import { clientSettings } from './tables.ts';

const REFRESH_EVERY_MS = 2000;
const ROWS_AT_ONCE = 5000;
/** Every instance holds them all in memory. */
const MAX_CLIENTS = 100_000;

const changesInput = z.object({
  plan: z.string().nullish(),
  overrides: z.looseObject({}).nullish(),
  suspended: z.boolean('cannot be null').optional(),
});

const isSet = sql`${clientSettings.plan} is not null or ${clientSettings.overrides} <> '{}' or ${clientSettings.suspended}`;

export type Settings = Omit<typeof clientSettings.$inferSelect, 'revision'>;

/**
 * The plans, overrides and suspensions of clients that are not partners. Each instance keeps a copy, and reads the
 * changes in the background. So a request needs no statement, and is served while the database is down.
 */
export class ClientSettings {
  readonly stop = repeat(REFRESH_EVERY_MS, () => this.refresh());
  readonly #db: Database;
  readonly #directory: Pick<Directory, 'plans'>;
  readonly #log: Logger;
  readonly #byClient = new Map<string, Settings>();
  #revision = 0;
  #isFailing = false;

  constructor(db: Database, directory: Pick<Directory, 'plans'>, log: Logger) {
    this.#db = db;
    this.#directory = directory;
    this.#log = log;
  }

  isSuspended(clientId: string): boolean {
    return this.#byClient.get(clientId)?.suspended ?? false;
  }

  /** Whether the client has been given a plan or overrides. */
  hasTerms(clientId: string): boolean {
    const settings = this.#byClient.get(clientId);
    return settings !== undefined && hasTerms(settings);
  }

  /** The terms in force for a client whose credential gives it the plan `given`. */
  planOf(clientId: string, given: NamedPlan): NamedPlan {
    const settings = this.#byClient.get(clientId);
    return settings ? this.apply(settings, given) : given;
  }

  /** `given` also stands in for a plan that the policy has lost. */
  apply({ plan, overrides }: Settings, given: NamedPlan): NamedPlan {
    const { plans } = this.#directory;
    const base = (plan !== null && plans.find(plan)) || given;
    return plans.of({ plan: base.name, overrides: { ...base, ...overrides } });
  }

  /** From the database. Undefined for a client that has never been changed. */
  async find(clientId: string, db = this.#db): Promise<Settings | undefined> {
    return (await db.select().from(clientSettings).where(eq(clientSettings.clientId, clientId)))[0];
  }

  async update(clientId: string, input: unknown): Promise<Settings> {
    const { overrides, ...changes } = parseInput(changesInput, input);
    const { plans } = this.#directory;
    if (typeof changes.plan === 'string') plans.assertExists(changes.plan);
    const updated = await this.#db.transaction(async (tx) => {
      // Changes commit one at a time, so a reader that has seen a revision has seen all the earlier ones.
      await tx.execute(sql`lock table ${clientSettings} in exclusive mode`);
      const before = (await this.find(clientId, tx)) ?? noSettings(clientId);
      const settings = { ...before, ...changes };
      if (overrides !== undefined) {
        const assignment = { plan: settings.plan ?? this.#largestPlan().name, overrides: settings.overrides };
        settings.overrides = overrides ? plans.override(assignment, overrides) : {};
      }
      if (isBlank(before) && !isBlank(settings) && (await tx.$count(clientSettings, isSet)) >= MAX_CLIENTS)
        throw fieldError(
          'CONFLICT',
          `${MAX_CLIENTS} clients may have settings of their own. Clear one's first.`,
        );
      // With the clock in it, a database that was restored does not repeat a revision that instances have seen.
      const revision = sql`(select greatest(max(revision) + 1, (extract(epoch from clock_timestamp()) * 1000)::bigint) from ${clientSettings})`;
      const row = { ...settings, revision };
      await tx
        .insert(clientSettings)
        .values(row)
        .onConflictDoUpdate({ target: clientSettings.clientId, set: row });
      return settings;
    });
    await this.refresh();
    return updated;
  }

  /** Reads what has changed. If it cannot, the last known settings stay in force. */
  async refresh(): Promise<void> {
    try {
      while ((await this.#readChanges()) === ROWS_AT_ONCE);
      this.#isFailing = false;
    } catch (error) {
      if (!this.#isFailing)
        this.#log.warn({ err: error }, "Cannot read the clients' settings. Keeping the last known ones");
      this.#isFailing = true;
    }
  }

  async #readChanges(): Promise<number> {
    const rows = await this.#db
      .select()
      .from(clientSettings)
      .where(gt(clientSettings.revision, this.#revision))
      .orderBy(clientSettings.revision)
      .limit(ROWS_AT_ONCE);
    for (const { revision, ...settings } of rows) {
      // A later refresh may have overtaken this one.
      if (revision <= this.#revision) continue;
      this.#revision = revision;
      if (isBlank(settings)) this.#byClient.delete(settings.clientId);
      else this.#byClient.set(settings.clientId, settings);
    }
    return rows.length;
  }

  /** A credential may name any plan, so overrides are refused only if they fit none. */
  #largestPlan(): NamedPlan {
    return this.#directory.plans.all.reduce((large, plan) => (plan.capacity > large.capacity ? plan : large));
  }
}

export function noSettings(clientId: string): Settings {
  return { clientId, plan: null, overrides: {}, suspended: false };
}

function hasTerms({ plan, overrides }: Settings): boolean {
  return plan !== null || Object.keys(overrides).length > 0;
}

function isBlank(settings: Settings): boolean {
  return !settings.suspended && !hasTerms(settings);
}
