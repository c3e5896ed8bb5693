import { applyCharge } from './charge-script.ts';
import { keyOf, windowKeyOf } from './keys.ts';
import type { ScriptRunner } from './redis-script.ts';
import type { Balance, BudgetStore, Charge } from './store.ts';

export interface RedisStoreOptions {
  readonly keyPrefix?: string;
}

/**
 * Budgets shared by every process on one Redis. Give the client `autoResendUnfulfilledCommands: false`:
 * by default ioredis sends a charge again when the connection drops before the reply.
 */
export function redisStore(redis: ScriptRunner, { keyPrefix = 'cs:' }: RedisStoreOptions = {}): BudgetStore {
  function run(
    kind: 'reserve' | 'refund',
    charge: Charge,
    change: number,
    reserved: readonly Balance[] = [],
  ) {
    const keys: string[] = [];
    const args: (string | number | false)[] = [kind, change, charge.allowances.length];
    for (const [index, allowance] of charge.allowances.entries()) {
      const key = keyPrefix + keyOf(charge, allowance);
      keys.push(`${key}:bucket`, `${key}:daily`);
      args.push(
        allowance.capacity,
        allowance.refillPerSecond,
        allowance.dailyQuota ?? false,
        reserved[index]?.day ?? false,
      );
    }
    for (const { name, limit, ms, calls } of kind === 'reserve' ? charge.windows : []) {
      keys.push(keyPrefix + windowKeyOf(charge, name));
      args.push(limit, ms, calls);
    }
    return applyCharge(redis, keys, [JSON.stringify(args)]);
  }

  return {
    async reserve(charge) {
      const next = numbersIn(await run('reserve', charge, -charge.points));
      const [granted, now] = [next() === 1, next()];
      const balances = charge.allowances.map((allowance) => ({
        allowance,
        now,
        points: next(),
        refillsFrom: next(),
        day: next(),
        used: next(),
      }));
      return {
        granted,
        balances,
        windowWaits: charge.windows.map(next),
        async refund(points) {
          await run('refund', charge, points, balances);
        },
      };
    },
  };
}

function numbersIn(reply: unknown): () => number {
  const values = String(reply).split(' ');
  return () => {
    const value = Number(values.shift());
    if (Number.isNaN(value)) throw new Error(`Unexpected reply from Redis: ${JSON.stringify(reply)}`);
    return value;
  };
}
