import { and, eq, not, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant } from '../../platform/database/sql.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { notFound } from '../graph/errors.ts';
import { assertVisible, changeRelation } from '../users/relations.ts';
import { users } from '../users/tables.ts';
import type { Member } from '../visibility/viewer.ts';
import { follows } from './tables.ts';

export function follow(member: Member, followeeId: number): Promise<void> {
  return changeRelation(member, followeeId, async (tx, followee) => {
    assertVisible(followee);
    if (followee.isBlockedByMember)
      throw fieldError('FORBIDDEN', 'Unblock this member before following them.');
    const [added] = await tx
      .insert(follows)
      .values({ followerId: member.id, followeeId, accepted: !followee.isPrivate })
      .onConflictDoNothing()
      .returning({ accepted: follows.accepted });
    if (added?.accepted) await countFollowers(tx, followeeId, 1);
  });
}

// Someone hidden has blocked the member, which has ended the follow already.
export function unfollow(member: Member, followeeId: number): Promise<void> {
  return changeRelation(member, followeeId, (tx) => endFollow(tx, member.id, followeeId));
}

export function acceptFollower(member: Member, followerId: number): Promise<void> {
  return changeRelation(member, followerId, async (tx, follower) => {
    assertVisible(follower);
    if ((await tx.$count(follows, isFollow(followerId, member.id))) === 0) throw notFound('follow request');
    await acceptRequests(tx, member.id, followerId);
  });
}

export function removeFollower(member: Member, followerId: number): Promise<void> {
  return changeRelation(member, followerId, async (tx, follower) => {
    assertVisible(follower);
    await endFollow(tx, followerId, member.id);
  });
}

/** Accepts one member's request, or everyone's. */
export async function acceptRequests(tx: Database, followeeId: number, followerId?: number): Promise<void> {
  const whose =
    followerId === undefined ? eq(follows.followeeId, followeeId) : isFollow(followerId, followeeId);
  const accepted = await tx
    .update(follows)
    .set({ accepted: true, since: currentInstant })
    .where(and(whose, not(follows.accepted)))
    .returning({ followerId: follows.followerId });
  if (accepted.length > 0) await countFollowers(tx, followeeId, accepted.length);
}

/** Ends a follow or withdraws a request. */
export async function endFollow(tx: Database, followerId: number, followeeId: number): Promise<void> {
  const [ended] = await tx
    .delete(follows)
    .where(isFollow(followerId, followeeId))
    .returning({ accepted: follows.accepted });
  if (ended?.accepted) await countFollowers(tx, followeeId, -1);
}

function isFollow(followerId: number, followeeId: number) {
  return and(eq(follows.followerId, followerId), eq(follows.followeeId, followeeId));
}

async function countFollowers(tx: Database, userId: number, change: number): Promise<void> {
  await tx
    .update(users)
    .set({ followerCount: sql`${users.followerCount} + ${change}` })
    .where(eq(users.id, userId));
}
