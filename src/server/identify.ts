import type { IncomingMessage } from 'node:http';
import {
  type Client,
  type Payer,
  Ration,
  type Refusal,
  refusal,
  retryLater,
  unavailable,
} from '../cost-limit/index.ts';
import type { Directory, KeyHolder } from '../partners/directory.ts';
import type { NamedPlan } from '../partners/plans.ts';
import type { Logger } from '../platform/log.ts';
import type { AddressReader } from './http/address.ts';

/** Unknown credentials, for each address. Each one costs a statement. */
const LOOKUPS = { capacity: 200, refillPerSecond: 10 };

/** Who pays for a request, and whom it acts as. */
export interface Caller<User = unknown> extends Client {
  readonly plan: NamedPlan;
  readonly through?: Payer & { readonly plan: NamedPlan };
  readonly address: string;
  readonly isAnonymous?: boolean;
  readonly user?: User;
}

/** The API's own users, known by a bearer token. */
export interface Users<User> {
  /** Undefined for a token that is unknown, expired or revoked. */
  verify(token: string): Promise<{ id: string; user: User; plan?: string | undefined } | undefined>;
  isFamiliar(token: string): boolean;
}

export interface Identities<User> {
  readonly directory: Directory;
  readonly users: Users<User>;
  readonly addressOf: AddressReader;
  readonly isOverloaded: () => boolean;
  readonly log: Logger;
}

export function createIdentifier<User>({ directory, users, addressOf, isOverloaded, log }: Identities<User>) {
  const { keys, plans } = directory;
  const lookups = new Ration(LOOKUPS);

  function callerOf(
    address: string,
    partner: KeyHolder | undefined,
    member: Awaited<ReturnType<Users<User>['verify']>>,
  ): Caller<User> | undefined {
    const suspension = partner?.suspended && {
      refusal: refusal('CLIENT_SUSPENDED', "This partner is suspended. Ask the API's operator why."),
    };
    if (!member) return partner && { id: partner.id, plan: partner.plan, address, ...suspension };
    const plan = (member.plan && plans.find(member.plan)) || plans.member;
    return { id: member.id, plan, user: member.user, through: partner, address, ...suspension };
  }

  return async function identify(req: IncomingMessage): Promise<Caller<User>> {
    const address = addressOf(req);
    const anonymous = (refusal?: Refusal) => ({
      id: `ip:${address}`,
      plan: plans.anonymous,
      address,
      isAnonymous: true,
      refusal,
    });
    if (isOverloaded()) return anonymous(unavailable('The server is overloaded.'));

    const { key, token } = credentialsOf(req, (secret) => keys.isOfThisKind(secret));
    if (key === undefined && token === undefined) return anonymous();

    const wait = lookups.waitFor(address);
    if (
      wait > 0 &&
      !((key === undefined || keys.isFamiliar(key)) && (token === undefined || users.isFamiliar(token)))
    ) {
      return anonymous(
        retryLater('RATE_LIMITED', 'Too many unknown credentials came from this address.', wait, 'lookups'),
      );
    }

    try {
      const [partner, member] = await Promise.all([
        key ? keys.verify(key) : undefined,
        token ? users.verify(token) : undefined,
      ]);
      const unknown =
        (key !== undefined && !partner && 'API key') || (token !== undefined && !member && 'token');
      const caller = !unknown && callerOf(address, partner, member);
      if (caller) return caller;
      lookups.spend(address, 1);
      const message = `The ${unknown} is unknown, expired or revoked. Send a key as "X-API-Key", and a token as "Authorization: Bearer <token>".`;
      return anonymous(refusal('INVALID_CREDENTIAL', message));
    } catch (error) {
      log.error({ err: error }, 'Cannot verify a credential');
      return anonymous(unavailable('Credentials cannot be checked right now.'));
    }
  };
}

/** Empty if the header is there but holds no bearer token. */
export function bearerOf({ headers: { authorization } }: IncomingMessage): string | undefined {
  return authorization ? (/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '') : undefined;
}

function credentialsOf(req: IncomingMessage, isKey: (secret: string) => boolean) {
  const bearer = bearerOf(req);
  const key = req.headers['x-api-key']?.toString() || undefined;
  const isBearerTheKey = bearer !== undefined && isKey(bearer) && (key ?? bearer) === bearer;
  return isBearerTheKey ? { key: bearer, token: undefined } : { key, token: bearer };
}
