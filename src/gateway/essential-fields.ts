import { getOperationAST, Kind } from 'graphql';
import type { GraphQLParams, Plugin } from 'graphql-yoga';
import type { Directory } from '../control-plane/clients/directory.ts';
import type { createIdentifier, GatewayClient } from '../control-plane/clients/identify.ts';
import { essentialId } from '../control-plane/clients/ids.ts';
import type { NamedPlan } from '../control-plane/clients/plans.ts';
import type { useCostLimit } from '../cost-limit/index.ts';
import { extended } from '../utils/extended.ts';
import type { GatewayContext } from './context.ts';

/** The names of root fields that keep working when their caller would otherwise be refused. */
export interface EssentialFields {
  /** These run as if the token had not been sent. */
  readonly withBadToken?: readonly string[];
  /** A user pays for these from a small budget of its own, on the plan `essential`. */
  readonly withoutQuota?: readonly string[];
  /** The same budget pays for these. */
  readonly whileSuspended?: readonly string[];
}

/** Used unless the policy has a plan of this name. */
const ESSENTIAL_PLAN: NamedPlan = {
  name: 'essential',
  capacity: 1000,
  refillPerSecond: 1,
  maxQueryCost: 300,
  dailyQuota: 5000,
  monthlyQuota: null,
  maxDebt: null,
  maxInFlight: 4,
  persistedOnly: false,
  exempt: false,
};

interface Needs {
  readonly costLimit: Pick<ReturnType<typeof useCostLimit<GatewayContext>>, 'meter' | 'parseFor'>;
  readonly identify: ReturnType<typeof createIdentifier>;
  readonly directory: Pick<Directory, 'plans'>;
}

/** Changes who pays for an operation that has only essential fields. List it after the plugin for persisted queries. */
export function essentialFields(
  { withBadToken = [], withoutQuota = [], whileSuspended = [] }: EssentialFields,
  { costLimit, identify, directory }: Needs,
) {
  const essentialPlan = () => directory.plans.find(ESSENTIAL_PLAN.name) ?? ESSENTIAL_PLAN;

  /** A partner or a tenant gets no further budget for each of its users. */
  function fieldsFor({
    refusal,
    isAnonymous,
    isUnverified,
    through,
    user,
  }: GatewayClient): readonly string[] {
    if (refusal?.code === 'INVALID_CREDENTIAL') return withBadToken;
    if (isAnonymous || isUnverified || through || !user) return [];
    if (!refusal) return withoutQuota;
    return refusal.code === 'CLIENT_SUSPENDED' ? whileSuspended : [];
  }

  async function selectsOnly(
    names: readonly string[],
    client: GatewayClient,
    { query = '', operationName }: GraphQLParams,
  ) {
    // The meter reports what is wrong with a document.
    const document = await costLimit.parseFor(client, query).catch(() => undefined);
    const selections = document && getOperationAST(document, operationName)?.selectionSet.selections;
    return selections?.every(
      (node) => node.kind === Kind.FIELD && [...names, '__typename'].includes(node.name.value),
    );
  }

  async function hasQuota(client: GatewayClient): Promise<boolean> {
    const budget = await costLimit.meter.readBudget(client);
    return ![budget?.daily, budget?.monthly].some(
      (quota) => quota && quota.remaining < essentialPlan().maxQueryCost,
    );
  }

  async function payerFor({ client, req }: GatewayContext['gateway']): Promise<GatewayClient> {
    if (client.refusal?.code === 'INVALID_CREDENTIAL') return identify(req, { ignoresToken: true });
    if (!client.refusal && (await hasQuota(client))) return client;
    const plan = { ...essentialPlan(), persistedOnly: client.plan.persistedOnly };
    return extended(client, { id: essentialId(client.id), plan, refusal: undefined });
  }

  const plugin: Plugin<object, GatewayContext> = {
    onParams({ params, context }) {
      const { gateway } = context;
      const names = fieldsFor(gateway.client);
      // This spares nearly all requests a second parse.
      if (!names.some((name) => params.query?.includes(name))) return undefined;
      return selectsOnly(names, gateway.client, params).then(async (isEssential) => {
        if (isEssential)
          Object.assign(context, { gateway: extended(gateway, { client: await payerFor(gateway) }) });
      });
    },
  };
  return { plugin, mayExcuse: (client: GatewayClient) => fieldsFor(client).length > 0 };
}
