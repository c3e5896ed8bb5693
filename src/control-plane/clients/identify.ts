import type { IncomingMessage } from 'node:http';
import { GraphQLError } from 'graphql';
import {
  type Client,
  httpError,
  httpOf,
  type Refusal,
  refusalOf,
  rejected,
  throttled,
  unavailable,
} from '../../cost-limit/index.ts';
import { commonScopes } from '../../gateway/scopes.ts';
import type { Services } from '../../gateway/services.ts';
import { createProxyCheck } from '../../http/address.ts';
import { networkOf } from '../../utils/address.ts';
import { LocalRateLimiter } from '../../utils/local-rate-limiter.ts';
import { addressId, holdsKey, KEY_PREFIX } from './ids.ts';
import type { KeyTerms } from './keys.ts';
import {
  type CallingPartner,
  createPayerFinder,
  firstPayerOf,
  type Identity,
  type NamedPayer,
} from './payers.ts';

/** How many unknown credentials an address may try. Looking one up costs a database statement. */
const LOOKUPS = { capacity: 200, refillPerSecond: 10 };

/** Who pays for a request, and whom it acts as. */
export interface GatewayClient<User = unknown> extends Client {
  readonly plan: NamedPayer['plan'];
  /** Who pays as well: the user's tenant, the partner whose key came too, or an unverified client's address. */
  readonly through?: NamedPayer;
  /** The partner whose key came with a user's credential, or that the credential was issued to. */
  readonly partnerId?: string | undefined;
  readonly tenantId?: string | undefined;
  /** The partner's key that the request has. */
  readonly key?: KeyTerms | undefined;
  /** What both the key and the user's credential allow. Undefined if neither is limited. */
  readonly scopes?: readonly string[] | undefined;
  readonly ip: string;
  /** What is counted as one address: the IPv4 address, or the /64 of an IPv6 one. */
  readonly address: string;
  readonly isAnonymous?: boolean;
  /** What `identify` returned as `user`. */
  readonly user?: User | undefined;
}

/**
 * Names the user that sent a request, or returns nothing. To reject the request, throw a `GraphQLError`.
 * `token` is the bearer token, unless that is a partner's key. It is empty if `Authorization` holds something else.
 */
export type Identify<User = unknown> = (
  request: { readonly headers: { get(name: string): string | null } },
  credentials: {
    readonly token: string | undefined;
    readonly partnerId: string | undefined;
    /** The caller's IPv4 address, or the /64 of its IPv6 one. */
    readonly address: string;
    /** Whether the connection comes from one of `trustedProxies`, so that a header which they set can be believed. */
    isFromTrustedProxy(): boolean;
  },
) => Identity<User> | null | undefined | Promise<Identity<User> | null | undefined>;

export interface Identification<User> {
  readonly identify?: Identify<User>;
  /** Whether a token is known to be good without a lookup. With this, an address that guesses tokens is throttled. */
  readonly isFamiliar?: (token: string) => boolean;
}

export function createIdentifier<User>(
  { identify, isFamiliar = () => true }: Identification<User>,
  services: Services,
): (req: IncomingMessage, options?: { ignoresToken: boolean }) => Promise<GatewayClient<User>> {
  const { directory, addressOf, eventLoop, log } = services;
  const { keys, plans } = directory;
  const payerOf = createPayerFinder(services);
  const isFromProxy = createProxyCheck(services);
  const lookups = new LocalRateLimiter(LOOKUPS);

  async function verify(
    req: IncomingMessage,
    { key, token }: ReturnType<typeof credentialsOf>,
    address: string,
  ) {
    const terms = key === undefined ? undefined : await keys.verify(key);
    const partner = terms && asCaller(terms.clientId, terms);
    // A key of ours in the wrong form is a mistake to report, and is never shown to the application.
    const isMisplaced = token !== undefined && holdsKey(req.headers.authorization ?? '');
    if ((key !== undefined && !partner) || isMisplaced) throw invalidCredential('API key');
    const headers = { get: (name: string) => req.headers[name.toLowerCase()]?.toString() ?? null };
    const credentials = {
      token,
      partnerId: partner?.id,
      address,
      isFromTrustedProxy: () => isFromProxy(req),
    };
    const identity = await identify?.({ headers }, credentials);
    return { partner: identity?.partnerId ? await issuedTo(identity.partnerId, partner) : partner, identity };
  }

  async function issuedTo(partnerId: string, keyHolder: CallingPartner | undefined): Promise<CallingPartner> {
    if (keyHolder?.id === partnerId) return keyHolder;
    if (keyHolder)
      throw httpError(
        rejected('INVALID_CREDENTIAL', 'The token and the API key belong to different partners.'),
      );
    if (!(await directory.findPartner(partnerId))) throw invalidCredential();
    return asCaller(partnerId);
  }

  function asCaller(id: string, key?: KeyTerms): CallingPartner {
    return { id, plan: directory.planOf(id), suspended: directory.get(id)?.suspended ?? false, key };
  }

  return async (req, options) => {
    const ip = addressOf(req);
    const address = networkOf(ip);
    const anonymous = (refusal?: Refusal): GatewayClient<User> => ({
      id: addressId(ip),
      plan: plans.anonymous,
      ip,
      address,
      isAnonymous: true,
      refusal,
    });
    if (eventLoop.isSaturated) return anonymous(unavailable('The server is overloaded.'));

    const sent = credentialsOf(req);
    const credentials = options?.ignoresToken ? { ...sent, token: undefined } : sent;
    const { key, token } = credentials;
    const wait = lookups.waitFor(address);
    if (
      wait > 0 &&
      ((key !== undefined && !keys.isFamiliar(key)) || (token !== undefined && !isFamiliar(token)))
    )
      return anonymous(
        throttled('RATE_LIMITED', 'This address has sent too many unknown credentials.', wait, 'lookups'),
      );

    try {
      const { partner, identity } = await verify(req, credentials, address);
      const payer = payerOf(partner, identity, ip);
      if (!payer) return anonymous();
      const scopes = commonScopes(partner?.key?.scope, identity?.scopes);
      return Object.assign(payer, { ip, address, key: partner?.key, scopes });
    } catch (error) {
      if (!(error instanceof GraphQLError)) {
        log.error({ err: error }, 'Cannot verify a credential');
        return anonymous(unavailable('Credentials cannot be checked right now.'));
      }
      const refusal = refusalOf([error]);
      // A credential that is not a token is never held back above, so its debt would grow without end.
      if (httpOf(refusal).status === 401 && wait === 0) lookups.spend(address, 1);
      return anonymous(refusal);
    }
  };
}

/** The 401 for a credential that is unknown, expired or revoked. Throw it from `identify`. */
export function invalidCredential(kind = 'token'): GraphQLError {
  const advice = 'Send a key as "X-API-Key", and a token as "Authorization: Bearer <token>".';
  return httpError(rejected('INVALID_CREDENTIAL', `The ${kind} is unknown, expired or revoked. ${advice}`));
}

/** A partner that acts for a user writes the documents, so its plan decides. Otherwise any payer's plan can ask for it. */
export function runsTrustedOnly(client: GatewayClient): boolean {
  return firstPayerOf(client).plan.persistedOnly || (!client.partnerId && client.plan.persistedOnly);
}

/** Empty if the header is there but holds no bearer token. */
export function bearerOf({ headers: { authorization } }: IncomingMessage): string | undefined {
  return authorization ? (/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '') : undefined;
}

/** An `X-API-Key` that is not one of the gateway's is left to the application. */
function credentialsOf(req: IncomingMessage): { key: string | undefined; token: string | undefined } {
  const bearer = bearerOf(req);
  const sent = req.headers['x-api-key']?.toString() ?? '';
  const key = holdsKey(sent) ? sent : undefined;
  return bearer?.startsWith(KEY_PREFIX) && (key ?? bearer) === bearer
    ? { key: bearer, token: undefined }
    : { key, token: bearer };
}
