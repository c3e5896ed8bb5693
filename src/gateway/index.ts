export { type Identify, invalidCredential } from '../control-plane/clients/identify.ts';
export { type GatewayClient, type Identity, suspension } from '../control-plane/clients/payers.ts';
export {
  type ControlPlaneOptions,
  createControlPlane,
  type RunningControlPlane,
} from '../control-plane/create-control-plane.ts';
export { parseEnvironment } from '../control-plane/environment.ts';
export { GATEWAY_MIGRATIONS } from '../control-plane/migrations.ts';
export { loadPolicy } from '../control-plane/policy/load-policy.ts';
export type { ProcessOptions } from '../control-plane/resources.ts';
export { queueWebhookEvent } from '../control-plane/webhooks/events.ts';
export {
  type HttpExchange,
  onlyGet,
  type Route,
  type Routes,
  sendError,
  sendJson,
  sendRefusalOrPage,
} from '../http/exchange.ts';
export type { TraceHeaders } from '../http/tracing/trace-headers.ts';
export {
  handle as jobHandler,
  type JobHandler,
  type JobKind,
  periodic as periodicJob,
} from '../platform/jobs/kinds.ts';
export { PENDING_SCHEMA } from './api.ts';
export { createGateway, createWorker, type Gateway } from './create-gateway.ts';
export type { DatabaseShare } from './database-shares.ts';
export type { GatewayContext } from './operation.ts';
export type { Application, ApplicationServices, GatewayOptions } from './options.ts';
export type { PageContent, PublicPage } from './pages/one-point-routes.ts';
export { insufficientScope, type RequiredScopes } from './scopes.ts';
export type { EventIds } from './yoga/event-ids.ts';
export { useJit } from './yoga/jit/plugin.ts';
export { usePublicCaching } from './yoga/public-caching.ts';
