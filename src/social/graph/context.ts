import type { Admission } from '../../cost-limit/index.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import type { Accounts } from '../accounts/commands.ts';
import type { Session } from '../accounts/sessions.ts';
import type { Member, Viewer } from '../visibility/viewer.ts';

export interface SocialContext {
  readonly viewer: Viewer;
  /** Undefined for an anonymous request. */
  readonly session: Session | undefined;
  readonly accounts: Accounts;
  readonly admission: Admission;
}

export function requireSession({ session }: SocialContext): Session {
  if (session) return session;
  throw unauthenticated();
}

export function requireMember(context: SocialContext): Member {
  const { viewer } = context;
  if (isMember(viewer)) return viewer;
  throw unauthenticated();
}

function isMember(viewer: Viewer): viewer is Member {
  return viewer.id !== null;
}

function unauthenticated() {
  return fieldError('UNAUTHENTICATED', 'Log in, and send the token as "Authorization: Bearer <token>".');
}
