export { CircuitBreaker } from '../utils/circuit-breaker.ts';
export { BUDGET_HEADERS, budgetHeaders } from './adapters/budget-headers.ts';
export { DocumentGuard } from './adapters/document-guard.ts';
export { httpError, httpErrorsOf, httpOf, refusalOf, statusFor, withHttp } from './adapters/http.ts';
export { requestIn } from './adapters/node-request.ts';
export { costModeOf } from './adapters/server-meter.ts';
export { refuseStream, settleResult } from './adapters/settle.ts';
export type {
  CostLimitContext,
  YogaCostLimitOptions as CostLimitOptions,
} from './adapters/yoga/options.ts';
export { askPlugins, type CostLimitHooks } from './adapters/yoga/quote-hook.ts';
export { useCostLimit } from './adapters/yoga/use-cost-limit.ts';
export type { Budget } from './admission/budget.ts';
export type { FieldLimits } from './admission/field-limits.ts';
export type { FreeAllowance } from './admission/free-allowance.ts';
export { isEnforced } from './admission/verdict.ts';
export { hashTagOf } from './budget/keys.ts';
export { type MemoryStoreOptions, memoryStore } from './budget/memory-store.ts';
export { type ChargeJournal, type RedisStoreOptions, redisStore } from './budget/redis-store.ts';
export type { BudgetStore } from './budget/store.ts';
export {
  type Client,
  type ExemptPlan,
  type Mode,
  nameOf,
  type Payers,
  type Plan,
  payerIdOf,
  streamOwnerOf,
} from './client.ts';
export { type MeterLogger, meterLoggerOf } from './logger.ts';
export { createMeter, Meter } from './meter.ts';
export type {
  AdmitRequest,
  MeterOptions,
  MeterSettings,
  PriceRequest,
  Quote,
  QuoteDecision,
} from './options.ts';
export { fitsBranch } from './pricing/actual-cost.ts';
export { COST_DIRECTIVES, COST_DIRECTIVES_SDL } from './pricing/directives.ts';
export type { ExplainedField } from './pricing/explain.ts';
export { type FieldWeight, fieldWeights } from './pricing/field-weights.ts';
export type { Limits } from './pricing/limits.ts';
export { operationIn } from './pricing/operation.ts';
export type { QueryPlan } from './pricing/plan.ts';
export { selectedFields } from './pricing/plan.ts';
export { DEFAULT_PRICING, type PricingOptions } from './pricing/price-list.ts';
export { type Refusal, RefusalError, rejected, throttled, unavailable } from './refusal.ts';
export type { QuotaWarning } from './settlement/quota-warnings.ts';
export type { Receipt, RefusalSummary } from './settlement/receipt.ts';
export { budgetReport, type CostReport } from './settlement/report.ts';
export type { Ticket } from './settlement/ticket.ts';
