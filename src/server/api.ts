import type { GraphQLSchema } from 'graphql';
import type { GraphiQLOptions } from 'graphql-yoga';
import type { Admission, FieldLimits, QueryPlan } from '../cost-limit/index.ts';
import type { Caller, Users } from './identify.ts';

/** What a gateway serves behind its meter. */
export interface Api<User> {
  readonly schema: GraphQLSchema;
  readonly users: Users<User>;
  /** The policy's are merged over these. */
  readonly fieldLimits: FieldLimits;
  readonly graphiql: GraphiQLOptions;
  /** Such a result is never stored, so its `Idempotency-Key` is ignored. */
  returnsSecret(plan: QueryPlan): boolean;
  context(admission: Admission<Caller<User>>): object;
}
