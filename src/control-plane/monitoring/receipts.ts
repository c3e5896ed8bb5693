import { payerIdOf, type Receipt, type RefusalSummary } from '../../cost-limit/index.ts';
import type { GatewayContext } from '../../gateway/context.ts';
import type { Services } from '../../gateway/services.ts';
import type { GatewayClient } from '../clients/identify.ts';
import { ledgerIdOfPayer } from '../clients/ids.ts';
import { firstPayerOf } from '../clients/payers.ts';
import type { Outcome } from '../ledger/tables.ts';

/** Enters a request in the ledger, the metrics and the log. */
export function recordReceipt(
  { ledger, metrics, policy }: Services,
  given: Receipt,
  { client, log }: GatewayContext['gateway'],
): void {
  // In shadow mode, even a request that the meter rejects has been relayed.
  const isWaived = policy.mode === 'shadow' && given.refusal;
  const receipt = isWaived ? { ...given, refusal: { ...isWaived, enforced: false } } : given;
  const { operationName, cost, refusal, result } = receipt;
  const outcome = outcomeOf(refusal);
  const payerId = payerIdOf(client);
  metrics.countReceipt(receipt, firstPayerOf(client).plan.name, outcome);
  ledger.record({
    clientId: ledgerIdOf(client),
    operationName: operationName ?? '',
    outcome,
    reason: refusal?.budget ?? refusal?.code ?? '',
    points: cost.charged,
    wouldCharge: outcome === 'observed' && cost.charged === 0 ? (cost.actualQueryCost ?? 0) : 0,
    namedBy: ledgerIdOfPayer(payerId) === payerId ? undefined : payerId,
    userId: client.tenantId && !client.partnerId ? client.id : undefined,
  });

  log.add({
    client: client.id,
    partner: client.partnerId,
    tenant: client.tenantId,
    plan: client.plan.name,
    operationName: operationName?.slice(0, 100),
    requested: cost.requestedQueryCost,
    charged: cost.charged,
    code: refusal?.code ?? result.errors?.[0]?.extensions?.code,
  });
  if (!refusal) return;
  // A mistake in a request is the client's concern, and not the operator's.
  const isMistake = refusal.retryAfterMs === undefined && refusal.enforced;
  log.describe(isMistake ? 'info' : 'warn', refusal.enforced ? 'Refused' : 'Would refuse');
  log.add({
    budget: refusal.budget,
    available: cost.throttleStatus?.currentlyAvailable,
    debt: cost.throttleStatus?.debt,
    dailyRemaining: cost.daily?.remaining,
    monthlyRemaining: cost.monthly?.remaining,
    retryAfterMs: refusal.retryAfterMs,
  });
}

/** A request is recorded under its first payer. An unverified client keeps its own id, although its address pays first. */
export function ledgerIdOf(client: GatewayClient): string {
  return ledgerIdOfPayer(client.isUnverified ? client.id : payerIdOf(client));
}

function outcomeOf(refusal: RefusalSummary | undefined): Outcome {
  if (!refusal) return 'served';
  if (!refusal.enforced) return 'observed';
  return refusal.status === 429 ? 'throttled' : 'refused';
}
