import { sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { isAnyOf } from '../../../platform/database/sql.ts';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { badInput } from '../../../platform/graphql/errors.ts';
import { notFound } from '../../core/errors.ts';
import { type LockMode, lockMembers } from '../../core/lock-members.ts';
import { users } from '../../core/tables/people.ts';
import { hasBlocked, seesProfile } from '../../core/visibility/rules.ts';
import type { Member } from '../../core/visibility/viewer.ts';

export interface OtherMember {
  readonly id: number;
  readonly isPrivate: boolean;
  readonly isVisible: boolean;
  readonly isBlockedByMember: boolean;
}

/** Runs a change between two members. A hidden member gets the same error as a missing one. */
export function changeRelation<Result>(
  member: Member,
  otherId: number,
  change: (tx: Database, other: OtherMember) => Promise<Result>,
): Promise<Result> {
  return withOther(member, otherId, 'shared', (tx, other) => {
    if (!other?.isVisible) throw notFound('member');
    return change(tx, other);
  });
}

/** For a change that works on a hidden member. It ignores a missing one, or the error would tell the two apart. */
export function changeRelationIfExists(
  member: Member,
  otherId: number,
  mode: LockMode,
  change: (tx: Database) => Promise<void>,
): Promise<void> {
  return withOther(member, otherId, mode, async (tx, other) => other && change(tx));
}

async function withOther<Result>(
  { db, id }: Member,
  otherId: number,
  mode: LockMode,
  run: (tx: Database, other: OtherMember | undefined) => Promise<Result>,
): Promise<Result> {
  if (otherId === id) throw badInput('userId', 'must be another member');
  return inTransaction(db, async (tx) => run(tx, (await lockOthers(tx, id, [otherId], mode))[0]));
}

/** Locks the members, and returns each other member who exists, with their relation to `memberId`. */
export async function lockOthers(
  tx: Database,
  memberId: number,
  otherIds: readonly number[],
  mode: LockMode,
): Promise<OtherMember[]> {
  await lockMembers(tx, [memberId, ...otherIds], mode);
  // Read in a second statement, because the first one's snapshot was taken before it waited for the lock.
  return tx
    .select({
      id: users.id,
      isPrivate: users.isPrivate,
      isVisible: sql<boolean>`${seesProfile(memberId, users)}`,
      isBlockedByMember: sql<boolean>`${hasBlocked(memberId, users.id)}`,
    })
    .from(users)
    .where(isAnyOf(users.id, otherIds));
}
