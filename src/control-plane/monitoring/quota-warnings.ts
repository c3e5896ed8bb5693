import type { QuotaWarning } from '../../cost-limit/index.ts';
import type { Services } from '../../gateway/services.ts';

/** The log names the client. The metric does not, because clients are unbounded. */
export function recordQuotaWarning({ log, metrics }: Services, warning: QuotaWarning): void {
  const plan = 'name' in warning.plan ? String(warning.plan.name) : '';
  metrics.countQuotaWarning(plan, warning.quota);
  log.warn({ ...warning, plan }, 'A client has used 80% of a quota');
}
