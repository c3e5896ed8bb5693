import { LRUCache } from 'lru-cache';
import { type Quota, type QuotaName, quotaOf } from '../budget/balance.ts';
import type { Balance } from '../budget/store.ts';
import type { Payer, Plan } from '../client.ts';
import type { MeterLogger } from '../logger.ts';

const WARNING_PERCENT = 80;
const QUOTAS: readonly QuotaName[] = ['daily', 'monthly'];
/** Room for about 100,000 warnings. */
const MAX_BYTES = 16 * 1024 * 1024;
const BYTES_PER_ENTRY = 128;

/** A client has used 80% of a quota, or more. */
export interface QuotaWarning {
  /** The client's id, or `partner/user` for the quota that a user has through a partner. */
  readonly client: string;
  readonly plan: Plan;
  readonly quota: QuotaName;
  readonly limit: number;
  readonly used: number;
  readonly resetAt: Date;
}

/** Warns once for each client, quota and period. A client that has been forgotten is warned of again. */
export class QuotaWarnings {
  readonly #warnedUntil = new LRUCache<string, number>({
    maxSize: MAX_BYTES,
    sizeCalculation: (_, key) => BYTES_PER_ENTRY + key.length,
  });
  readonly #logger: MeterLogger;
  readonly #onWarning: (warning: QuotaWarning) => unknown;

  constructor(logger: MeterLogger, onWarning?: (warning: QuotaWarning) => unknown) {
    this.#logger = logger;
    this.#onWarning = onWarning ?? ((warning) => logger.warn(describe(warning)));
  }

  /** `balances` has one for each payer. */
  check(payers: readonly Payer[], balances: readonly Balance[]): void {
    for (const [index, payer] of payers.entries()) {
      const balance = balances[index];
      for (const name of QUOTAS) {
        const quota = balance && quotaOf(balance, name);
        if (!quota || quota.used === 0 || quota.used * 100 < quota.limit * WARNING_PERCENT) continue;
        const client = payers
          .slice(0, index + 1)
          .map(({ id }) => id)
          .join('/');
        void this.#warnOnce(client, payer.plan, name, quota);
      }
    }
  }

  async #warnOnce(client: string, plan: Plan, quota: QuotaName, { limit, used, resetAt }: Quota) {
    const key = `${quota} ${client}`;
    // A request from before midnight may end after it.
    if ((this.#warnedUntil.get(key) ?? 0) >= resetAt) return;
    this.#warnedUntil.set(key, resetAt);
    try {
      await this.#onWarning({ client, plan, quota, limit, used, resetAt: new Date(resetAt) });
    } catch (error) {
      this.#logger.error('onQuotaWarning failed.', error);
    }
  }
}

function describe({ client, quota, limit, used, resetAt }: QuotaWarning): string {
  return `The client ${JSON.stringify(client)} has used ${used} of the ${limit} points in its ${quota} quota, which resets at ${resetAt.toISOString()}.`;
}
