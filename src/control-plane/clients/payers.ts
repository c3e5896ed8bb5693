import { GraphQLError } from 'graphql';
import type { Client, Refusal } from '../../cost-limit/index.ts';
import type { Services } from '../../gateway/services.ts';
import { addressId, isReservedId } from './ids.ts';
import type { KeyTerms } from './keys.ts';
import type { NamedPlan } from './plans.ts';
import { UnverifiedIds } from './unverified-ids.ts';

/** A tenant's users share its budget, so it needs a larger one than theirs. */
const DEFAULT_TENANT_PLAN = 'pro';

/** One of the application's own users. */
export interface Identity<User = unknown> {
  readonly id: string;
  /** The name of a plan in the policy, or a plan's terms. By default, the plan `member`. */
  readonly plan?: string | Client['plan'] | undefined;
  /** Anything that resolvers should know of the user. They find it in `context.gateway.client.user`. */
  readonly user?: User;
  readonly isSuspended?: boolean;
  /** Told to a suspended user, in the error's `extensions.reason`. */
  readonly suspensionReason?: string | null | undefined;
  /** The organisation whose budget the user also pays from, and which is billed. By default, it has the plan `pro`. */
  readonly tenant?: { readonly id: string; readonly plan?: string | Client['plan'] | undefined } | undefined;
  /** The caller could have made up this id. When limits are enforced, its address pays too. It has no tenant. */
  readonly isUnverified?: boolean;
  /** The partner that the credential was issued to, as by OAuth. It pays too, as if its key had been sent. */
  readonly partnerId?: string | undefined;
  /** All that the credential allows. By default, it allows everything. */
  readonly scopes?: readonly string[] | undefined;
}

/** A partner, as a request finds it. */
export interface CallingPartner {
  readonly id: string;
  readonly plan: NamedPlan;
  readonly suspended: boolean;
  /** Undefined if the request has only a token that was issued to the partner. */
  readonly key?: KeyTerms;
}

export interface NamedPayer {
  readonly id: string;
  readonly plan: NamedPlan;
  readonly through?: NamedPayer;
}

interface Payers<User> extends NamedPayer {
  readonly partnerId?: string | undefined;
  readonly tenantId?: string | undefined;
  readonly user?: User | undefined;
  readonly isUnverified?: boolean;
  readonly refusal?: Refusal | undefined;
}

/** The payer that the others' budgets are stored under. */
export function firstPayerOf(payer: NamedPayer): NamedPayer {
  return payer.through ? firstPayerOf(payer.through) : payer;
}

/** Decides who pays for a request and on what terms. The function returns undefined if only the address does. */
export function createPayerFinder(services: Pick<Services, 'directory' | 'policy'>) {
  const { directory } = services;
  const { plans } = directory;
  const unverifiedIds = new UnverifiedIds();
  const isSuspended = (identity: Identity) => identity.isSuspended || directory.get(identity.id)?.suspended;

  function tenantOf(
    { id, plan }: NonNullable<Identity['tenant']>,
    partner: CallingPartner | undefined,
  ): NamedPayer {
    assertNotReserved(id);
    const given = typeof plan === 'object' || (plan && plans.find(plan)) ? plan : DEFAULT_TENANT_PLAN;
    return { id, plan: directory.planOf(id, plans.ofUser(given)), through: partner };
  }

  function verified<User>(identity: Identity<User>, partner: CallingPartner | undefined): Payers<User> {
    const { id, user } = identity;
    const tenant = identity.tenant && !identity.isUnverified ? tenantOf(identity.tenant, partner) : undefined;
    return {
      id,
      plan: directory.planOf(id, plans.ofUser(identity.plan)),
      user,
      through: tenant ?? partner,
      partnerId: partner?.id,
      tenantId: tenant?.id,
      refusal: suspension(
        (partner?.suspended && 'partner') ||
          (tenant && directory.get(tenant.id)?.suspended && 'tenant') ||
          (isSuspended(identity) && 'account'),
        identity.isSuspended ? identity.suspensionReason : undefined,
      ),
    };
  }

  function unverified<User>(identity: Identity<User>, ip: string): Payers<User> {
    const { id, user } = identity;
    const address = { id: addressId(ip), plan: plans.anonymous };
    const isEnforcing = services.policy.mode === 'enforce';
    const refusal = suspension(isSuspended(identity) && 'account');
    if (!unverifiedIds.admits(address.id, id, isEnforcing))
      return { id: address.id, plan: address.plan, user, isUnverified: true, refusal };
    const own = plans.ofUser(identity.plan);
    // Making up an id must not open documents that are closed to the address, in any mode.
    const plan = address.plan.persistedOnly ? { ...own, persistedOnly: true } : own;
    return { id, plan, user, through: isEnforcing ? address : undefined, isUnverified: true, refusal };
  }

  return <User>(
    partner: CallingPartner | undefined,
    identity: Identity<User> | null | undefined,
    ip: string,
  ): Payers<User> | undefined => {
    if (identity) assertNotReserved(identity.id);
    // An id that the operator has given terms to is not one that a caller made up.
    if (identity && (!identity.isUnverified || directory.hasTerms(identity.id)))
      return verified(identity, partner);
    if (!partner) return identity ? unverified(identity, ip) : undefined;
    const refusal = suspension(
      (partner.suspended && 'partner') || (identity && isSuspended(identity) && 'account'),
    );
    return { id: partner.id, plan: partner.plan, user: identity?.user, refusal };
  };
}

function suspension(
  suspended: string | false | null | undefined,
  reason?: string | null,
): Refusal | undefined {
  if (!suspended) return undefined;
  const code = 'CLIENT_SUSPENDED';
  if (suspended === 'account' && reason) {
    const message = `This account is suspended. ${reason}`;
    return {
      code,
      kind: 'forbidden',
      message,
      errors: [new GraphQLError(message, { extensions: { code, reason } })],
    };
  }
  const message = `This ${suspended} is suspended. Ask the API's operator why.`;
  return { code, kind: 'forbidden', message };
}

function assertNotReserved(id: string): void {
  if (isReservedId(id))
    throw new Error(
      'identify returned an id that the gateway uses: "anonymous", "ip:…", "prt_…" or "essential:…".',
    );
}
