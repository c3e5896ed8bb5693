import type { ExecutionResult, GraphQLSchema, OperationTypeNode } from 'graphql';
import type { GraphiQLOptions } from 'graphql-yoga';
import type { Admission, FieldLimits, QueryPlan, TariffOptions } from '../cost-limit/index.ts';
import { fieldLimitsOver } from '../platform/config/field-limits.ts';
import type { Policy } from '../platform/config/policy.ts';
import type { Exchange } from './http/exchange.ts';
import type { Caller, Users } from './identify.ts';

/** What a gateway serves behind its meter. */
export interface Api<User> {
  readonly schema: ApiSchema;
  readonly users: Users<User>;
  /** The policy's are merged over these. */
  readonly defaults: { readonly fieldLimits?: FieldLimits; readonly maxPageSize?: number };
  readonly graphiql: GraphiQLOptions;
  /** Whether a mutation's result may be stored for its `Idempotency-Key`. Without this, keys are not honoured. */
  readonly mayStoreResult?: (plan: QueryPlan) => boolean;
  /** Throws a `Refusal` for a kind of operation that is not served. */
  readonly assertServes?: (kind: OperationTypeNode) => void;
  /** Unexpected errors in the result are masked afterwards. Throws a `Refusal` if nothing ran. */
  execute(
    admission: Admission<Caller<User>>,
    exchange: Exchange,
  ): Promise<ExecutionResult | AsyncIterable<ExecutionResult>>;
  close?(): Promise<void>;
}

export interface ApiSchema {
  readonly current: GraphQLSchema;
  /** For a schema that can change. Resolves with whether it did. */
  refresh?(assertUsable: (schema: GraphQLSchema) => void): Promise<boolean>;
}

export function tariffOptionsOf<User>({ defaults }: Api<User>, policy: Policy): TariffOptions {
  const { limits, pricing, introspection } = policy;
  return {
    limits: { ...limits, maxPageSize: limits.maxPageSize ?? defaults.maxPageSize },
    pricing,
    introspection,
    fieldLimits: fieldLimitsOver(defaults.fieldLimits ?? {}, policy.fieldLimits),
  };
}
