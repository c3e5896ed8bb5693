export { type GatewayClient, type Identify, invalidCredential } from '../control-plane/clients/identify.ts';
export { holdsKey } from '../control-plane/clients/ids.ts';
export type { Identity } from '../control-plane/clients/payers.ts';
export { parseEnvironment } from '../control-plane/environment.ts';
export { GATEWAY_MIGRATIONS } from '../control-plane/migrations.ts';
export { loadPolicy } from '../control-plane/policy/load-policy.ts';
export { queueWebhookEvent } from '../control-plane/webhooks/events.ts';
export {
  type HttpExchange,
  onlyGet,
  type Route,
  type Routes,
  sendError,
  sendJson,
} from '../http/exchange.ts';
export { withoutInternals } from '../http/masking.ts';
export type { TraceHeaders } from '../http/tracing/trace-headers.ts';
export {
  handle as jobHandler,
  type JobHandler,
  type JobKind,
  periodic as periodicJob,
} from '../platform/jobs/kinds.ts';
export type { GatewayContext } from './context.ts';
export { createGateway, type Gateway } from './create-gateway.ts';
export { createWorker } from './create-worker.ts';
export type { DatabaseShare } from './database-shares.ts';
export type { RequestParams } from './graphql/params.ts';
export { PENDING_SCHEMA } from './graphql/pending-schema.ts';
export { withoutSuggestions } from './graphql/suggestions.ts';
export { usePublicCaching } from './http/public-caching.ts';
export type { Admissions, AdmittedOperation } from './intercept/admissions.ts';
export type { Interceptor } from './intercept/interceptor.ts';
export { useJit } from './jit/plugin.ts';
export type { Application, ApplicationServices, GatewayOptions, ProcessOptions } from './options.ts';
export type { PageContent, PublicPage } from './pages/public-pages.ts';
export { insufficientScope, type RequiredScopes } from './scopes.ts';
export type { EventIds } from './subscriptions/event-ids.ts';
