import { OperationTypeNode } from 'graphql';
import { type CostLimitHooks, httpError, type Quote } from '../../cost-limit/index.ts';
import { type GatewayContext, invalidCredential, suspension } from '../../gateway/index.ts';
import { databaseOutage } from '../../platform/database/outage.ts';
import type { Session } from '../core/graph/context.ts';
import type { Sessions } from '../people/accounts/sessions.ts';
import { ESSENTIAL_FIELDS } from './policy.ts';

/** A session is cached for a few seconds. A write outlasts that, so a mutation looks its session up again. */
export function useFreshSession(sessions: Sessions): CostLimitHooks<GatewayContext<Session>> {
  async function check(cached: Session, { price }: Quote): Promise<undefined> {
    // In an outage, the mutation itself says so.
    const session = await sessions
      .reread(cached)
      .catch((error: unknown) => (databaseOutage(error) ? cached : Promise.reject(error)));
    const hasOnly = (names: readonly string[]) =>
      price.plan.fields.every(({ definition: { name } }) => name === '__typename' || names.includes(name));
    if (!session && !hasOnly(ESSENTIAL_FIELDS.withBadToken)) throw invalidCredential();
    if (session?.isSuspended && !hasOnly(ESSENTIAL_FIELDS.whileSuspended))
      throw httpError(suspension('account', session.suspensionReason));
  }

  return {
    onQuote({ quote, context }) {
      const session = context.gateway.client.user;
      const isMutation = quote.operation.definition.operation === OperationTypeNode.MUTATION;
      return session && isMutation ? check(session, quote) : undefined;
    },
  };
}
