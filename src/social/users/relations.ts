import { eq, inArray, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { badInput } from '../../platform/graphql/errors.ts';
import { notFound } from '../graph/errors.ts';
import { hasBlocked, seesCard } from '../visibility/rules.ts';
import type { Member } from '../visibility/viewer.ts';
import { users } from './tables.ts';

export interface OtherMember {
  readonly isPrivate: boolean;
  readonly isVisible: boolean;
  readonly isBlockedByMember: boolean;
}

/**
 * Runs a change to the follows or blocks between two members, with both of their rows locked. A follow
 * therefore cannot slip past a block or a profile turning private.
 */
export async function changeRelation(
  { db, id }: Member,
  otherId: number,
  change: (tx: Database, other: OtherMember) => Promise<void>,
): Promise<void> {
  if (otherId === id) throw badInput('userId', 'must be another member');
  await db.transaction(async (tx) => {
    // In the order of their ids, so that two members acting on each other cannot deadlock.
    await tx
      .select({ id: users.id })
      .from(users)
      .where(inArray(users.id, [id, otherId]))
      .orderBy(users.id)
      .for('no key update');
    // A second statement, because the first one's snapshot is from before its wait.
    const [other] = await tx
      .select({
        isPrivate: users.isPrivate,
        isVisible: sql<boolean>`${seesCard(id, users)}`,
        isBlockedByMember: sql<boolean>`${hasBlocked(id, users.id)}`,
      })
      .from(users)
      .where(eq(users.id, otherId));
    if (!other) throw notFound('member');
    await change(tx, other);
  });
}

export function assertVisible(other: OtherMember): void {
  if (!other.isVisible) throw notFound('member');
}
