import type { IncomingMessage } from 'node:http';
import { type Client, refusal, unavailable } from '../cost-limit/index.ts';
import type { PlanPolicy, Policy } from '../platform/config/policy.ts';
import type { Logger } from '../platform/log.ts';
import type { Session, Sessions } from '../social/accounts/sessions.ts';
import { userIds } from '../social/graph/ids.ts';
import type { AddressReader } from './http/address.ts';

/** Who pays for a request, and whom it acts as. */
export interface Caller extends Client {
  readonly plan: PlanPolicy;
  readonly session?: Session;
}

export interface Identities {
  readonly plans: Policy['plans'];
  readonly addressOf: AddressReader;
  readonly sessions: Sessions;
  readonly log: Logger;
}

export async function identify(
  { plans, addressOf, sessions, log }: Identities,
  req: IncomingMessage,
): Promise<Caller> {
  const anonymous = () => ({ id: `ip:${addressOf(req)}`, plan: plans.anonymous });
  const { authorization, 'x-api-key': apiKey } = req.headers;
  if (!authorization && !apiKey) return anonymous();

  try {
    const token = /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
    const session = token && !apiKey ? await sessions.verify(token) : undefined;
    if (session) return { id: userIds.format(session.memberId), plan: plans.member, session };
    const message =
      'The credential is unknown, expired or revoked. Log in, and send "Authorization: Bearer <token>".';
    return { ...anonymous(), refusal: refusal('INVALID_CREDENTIAL', message) };
  } catch (error) {
    log.error({ err: error }, 'Cannot verify a credential');
    return { ...anonymous(), refusal: unavailable('Credentials cannot be checked right now.') };
  }
}
