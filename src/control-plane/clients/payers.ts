import { GraphQLError } from 'graphql';
import { LRUCache } from 'lru-cache';
import type { Client, Mode, Payers, Refusal } from '../../cost-limit/index.ts';
import { addressId, networkOf } from '../../utils/address.ts';
import { atMost } from '../../utils/at-most.ts';
import type { AddressTerms, Directory } from './directory.ts';
import { isReservedId } from './ids.ts';
import type { KeyTerms } from './keys.ts';
import type { NamedPlan } from './plans.ts';

/** A tenant's users share its budget, so it needs a larger one than theirs. */
const DEFAULT_TENANT_PLAN = 'pro';
const UNVERIFIED_IDS_PER_HOUR = 100;
const FOR_AN_HOUR = { ...atMost(100_000), ttl: 3_600_000 };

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
  /** The caller could have made up this id. Its address pays too. It has no tenant. */
  readonly isUnverified?: boolean;
  /** The partner that the credential was issued to, as by OAuth. It pays too, as if its key had been sent. */
  readonly partnerId?: string | undefined;
  /** All that the credential allows. By default, it allows everything. */
  readonly scopes?: readonly string[] | undefined;
}

/** Who sent a request, and who pays for it. Its `id` and `plan` are those of the last payer. */
export interface GatewayClient<User = unknown> extends Client<NamedPlan> {
  /** In order: a partner, a tenant and a user, whichever there are. Or the address, and then any unverified id. */
  readonly payers: Payers<NamedPlan>;
  readonly mode: Mode;
  /** The partner whose key came with a user's credential, or that the credential was issued to. */
  readonly partnerId: string | undefined;
  readonly tenantId: string | undefined;
  /** The partner's key that the request has. */
  readonly key: KeyTerms | undefined;
  /** What both the key and the user's credential allow. Undefined if neither is limited. */
  readonly scopes: readonly string[] | undefined;
  readonly ip: string;
  /** What is counted as one address: the IPv4 address, or the /64 of an IPv6 one. */
  readonly address: string;
  readonly isAnonymous: boolean;
  /** What `identify` returned as `user`. */
  readonly user: User | undefined;
}

/** What a request's credentials have proved. */
interface Proof<User> {
  readonly partnerId?: string | undefined;
  readonly key?: KeyTerms | undefined;
  readonly identity?: Identity<User> | null | undefined;
  readonly refusal?: Refusal | undefined;
}

export type PayerFinder = ReturnType<typeof createPayerFinder>;

/** Decides who pays for a request and on what terms. That is the same in every mode. */
export function createPayerFinder(directory: Directory, policyMode: () => Mode) {
  const { plans } = directory;
  const unverifiedIds = new UnverifiedIds();
  const payer = (id: string, given?: NamedPlan) => ({ id, plan: directory.planOf(id, given) });

  function payersOf(
    ip: string,
    partnerId?: string,
    user?: Identity,
    unverified?: Identity,
    ofAddress?: AddressTerms,
  ): Payers<NamedPlan> {
    if (user) {
      const { tenant } = user;
      const own = payer(user.id, plans.ofUser(user.plan));
      const payers: Payers<NamedPlan> =
        tenant && !user.isUnverified ? [payer(tenant.id, tenantPlanOf(tenant.plan)), own] : [own];
      return partnerId ? [payer(partnerId), ...payers] : payers;
    }
    if (partnerId) return [payer(partnerId)];
    const address = { id: addressId(ip), plan: ofAddress?.plan ?? plans.anonymous };
    return unverified && unverifiedIds.admits(address.id, unverified.id)
      ? [address, { id: unverified.id, plan: plans.ofUser(unverified.plan) }]
      : [address];
  }

  function tenantPlanOf(plan: Identity['plan']): NamedPlan {
    return plans.ofUser(typeof plan === 'object' || (plan && plans.find(plan)) ? plan : DEFAULT_TENANT_PLAN);
  }

  return <User>(ip: string, { partnerId, key, identity, refusal }: Proof<User>): GatewayClient<User> => {
    if (identity && (isReservedId(identity.id) || isReservedId(identity.tenant?.id ?? '')))
      throw new Error(
        'identify returned an id that the gateway uses: "anonymous", "ip:…", "prt_…" or "essential:…".',
      );
    // An id that the operator has given terms to is not one that a caller made up.
    const user =
      identity && (!identity.isUnverified || directory.hasTerms(identity.id)) ? identity : undefined;
    const tenantId = user?.isUnverified ? undefined : user?.tenant?.id;
    // Many people may share an address, so its settings do not reach a caller who has proved who it is.
    const ofAddress = user || partnerId ? undefined : directory.termsAt(`ip:${ip}`);
    const payers = payersOf(ip, partnerId, user, identity ?? undefined, ofAddress);
    const { id, plan } = payers.at(-1) ?? payers[0];
    const [ofPartner, ofTenant, ofUser] = [partnerId, tenantId, identity?.id].map((each) =>
      each === undefined ? undefined : directory.get(each),
    );
    const suspended =
      (ofPartner?.suspended && 'partner') ||
      (ofTenant?.suspended && 'tenant') ||
      ((identity?.isSuspended || ofUser?.suspended) && 'account') ||
      // A customer whose token has expired must hear that, and not be turned away for its neighbour.
      (ofAddress?.suspendedBy && (!refusal || refusal.isWaivable) && 'address');
    return {
      id,
      plan,
      payers,
      mode: ofUser?.mode ?? ofTenant?.mode ?? ofPartner?.mode ?? ofAddress?.mode ?? policyMode(),
      refusal: suspended
        ? suspension(suspended, user?.isSuspended ? user.suspensionReason : undefined)
        : refusal,
      partnerId: user && partnerId,
      tenantId,
      key,
      scopes: commonScopes(key?.scope, identity?.scopes),
      ip,
      address: networkOf(ip),
      isAnonymous: !identity && !partnerId,
      isUnverified: Boolean(identity && !user && !partnerId),
      user: identity?.user,
      idempotency: false,
    };
  };
}

/** A partner that acts for a user writes the documents, so its plan decides. Otherwise any payer's plan can ask for it. */
export function runsTrustedOnly({ payers, partnerId, plan }: GatewayClient): boolean {
  return payers[0].plan.persistedOnly || (!partnerId && plan.persistedOnly);
}

function commonScopes(ofKey: string | null | undefined, ofUser: Identity['scopes']): Identity['scopes'] {
  return ofKey ? (ofUser ?? [ofKey]).filter((scope) => scope === ofKey) : ofUser;
}

/** `suspended` says what is, such as a partner or an account. */
export function suspension(suspended: string, reason: string | null | undefined): Refusal {
  const [code, kind] = ['CLIENT_SUSPENDED', 'forbidden'] as const;
  if (suspended !== 'account' || !reason)
    return { code, kind, message: `This ${suspended} is suspended. Ask the API's operator why.` };
  const message = `This account is suspended. ${reason}`;
  return { code, kind, message, errors: [new GraphQLError(message, { extensions: { code, reason } })] };
}

/** Each id takes a bucket and rows in the ledger, so an address may bring only so many unverified ones in an hour. */
class UnverifiedIds {
  readonly #admitted = new LRUCache<string, true>(FOR_AN_HOUR);
  readonly #counts = new LRUCache<string, number>({ ...FOR_AN_HOUR, noUpdateTTL: true });

  admits(address: string, id: string): boolean {
    const pair = `${address} ${id}`;
    if (this.#admitted.get(pair)) return true;
    const count = this.#counts.get(address) ?? 0;
    if (count >= UNVERIFIED_IDS_PER_HOUR) return false;
    this.#counts.set(address, count + 1);
    this.#admitted.set(pair, true);
    return true;
  }
}
