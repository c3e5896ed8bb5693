import type { CircuitBreaker } from '../../utils/circuit-breaker.ts';
import { memoryStore } from './memory-store.ts';
import type { BudgetStore, Charge } from './store.ts';

/** What happens to a request while the store is down: budgets in this process, no budgets, or a 503. */
export type StoreFailureMode = 'local' | 'allow' | 'deny';

/** The store behind a breaker. Under `local` it never rejects. */
export function withFailover(
  store: BudgetStore,
  breaker: CircuitBreaker,
  mode: StoreFailureMode,
): BudgetStore {
  let local: BudgetStore | undefined;
  return {
    reserve(charge) {
      const reserving = breaker.run({
        call: () => store.reserve(charge),
        probe: () => store.reserve(probeBeside(charge)),
        undo: (late) => late.granted && late.refund(charge.points),
      });
      if (mode !== 'local') return reserving;
      return reserving.catch(() => {
        local ??= memoryStore();
        return local.reserve(charge);
      });
    },
  };
}

/** Takes nothing, but writes, and to the Cluster node that failed. */
function probeBeside({ allowances: [owner] }: Charge): Charge {
  const probe = { id: 'probe', capacity: 1, refillPerSecond: 1, dailyQuota: 1 };
  return { allowances: [{ ...owner, dailyQuota: null, monthlyQuota: null }, probe], points: 0, windows: [] };
}
