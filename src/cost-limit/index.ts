// What the other layers of this project use, beside the public names.
export { DocumentGuard } from './adapters/document-guard.ts';
export { httpErrorsOf, refusalOf, statusFor, withHttp } from './adapters/http.ts';
export { requestIn } from './adapters/node-request.ts';
export { costModeOf } from './adapters/server-meter.ts';
export { refuseStream, settleResult } from './adapters/settle.ts';
export { askPlugins } from './adapters/yoga/quote-hook.ts';
export type { FreeAllowance } from './admission/free-allowance.ts';
export { isEnforced } from './admission/verdict.ts';
export { type Payers, streamOwnerOf } from './client.ts';
export { meterLoggerOf } from './logger.ts';
export type { QuoteDecision } from './options.ts';
export { fitsBranch } from './pricing/actual-cost.ts';
export { type FieldWeight, fieldWeights } from './pricing/field-weights.ts';
export { operationIn } from './pricing/operation.ts';
export { type QueryPlan, selectedFields } from './pricing/plan.ts';
export { DEFAULT_PRICING } from './pricing/price-list.ts';
export * from './public.ts';
export { budgetReport } from './settlement/report.ts';
