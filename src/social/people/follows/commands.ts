import { and, eq, not } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { currentInstant, isAnyOf } from '../../../platform/database/sql.ts';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { addToCounts, COUNTERS } from '../../core/counters/commands.ts';
import { notFound } from '../../core/errors.ts';
import type { Actor } from '../../core/events/effects.ts';
import { notify } from '../../core/events/notify.ts';
import { notifications } from '../../core/events/tables.ts';
import { requestRefill } from '../../core/events/timeline.ts';
import { follows } from '../../core/tables/people.ts';
import type { Member } from '../../core/visibility/viewer.ts';
import { changeRelation, changeRelationIfExists, lockOthers, type OtherMember } from '../users/relations.ts';

export type FollowOutcome = 'FOLLOWING' | 'REQUESTED' | 'BLOCKED' | 'NOT_FOUND' | 'INVALID';

export function follow(actor: Actor, followeeId: number): Promise<void> {
  return changeRelation(actor, followeeId, async (tx, followee) => {
    if (followee.isBlockedByMember)
      throw fieldError('FORBIDDEN', 'Unblock this member before following them.');
    await addFollows(tx, actor, [followee]);
  });
}

/** The result has no entry for a member who is missing or hidden. */
export function followMany(
  actor: Actor,
  followeeIds: readonly number[],
): Promise<Map<number, FollowOutcome>> {
  return inTransaction(actor.db, async (tx) => {
    const visible = (await lockOthers(tx, actor.id, followeeIds, 'shared')).filter(
      ({ isVisible }) => isVisible,
    );
    await addFollows(
      tx,
      actor,
      visible.filter(({ id, isBlockedByMember }) => id !== actor.id && !isBlockedByMember),
    );
    const current = await tx
      .select()
      .from(follows)
      .where(and(eq(follows.followerId, actor.id), isAnyOf(follows.followeeId, followeeIds)));
    return new Map<number, FollowOutcome>([
      ...visible.map(({ id }) => [id, id === actor.id ? 'INVALID' : 'BLOCKED'] as const),
      ...current.map(
        ({ followeeId, accepted }) => [followeeId, accepted ? 'FOLLOWING' : 'REQUESTED'] as const,
      ),
    ]);
  });
}

// No visibility check is needed: if the followee has blocked the member, the follow has already ended.
export function unfollow(member: Member, followeeId: number): Promise<void> {
  return changeRelationIfExists(member, followeeId, 'shared', (tx) => endFollow(tx, member.id, followeeId));
}

export function acceptFollower(actor: Actor, followerId: number): Promise<void> {
  return changeRelation(actor, followerId, async (tx) => {
    if ((await tx.$count(follows, isFollow(followerId, actor.id))) === 0) throw notFound('follow request');
    await acceptRequests(tx, actor, followerId);
  });
}

export function removeFollower(member: Member, followerId: number): Promise<void> {
  return changeRelation(member, followerId, (tx) => endFollow(tx, followerId, member.id));
}

/** Accepts one member's request, or everyone's. */
export async function acceptRequests(tx: Database, actor: Actor, followerId?: number): Promise<void> {
  const whose = followerId === undefined ? eq(follows.followeeId, actor.id) : isFollow(followerId, actor.id);
  const accepted = await tx
    .update(follows)
    .set({ accepted: true, since: currentInstant })
    .where(and(whose, not(follows.accepted)))
    .returning({ followerId: follows.followerId });
  if (accepted.length === 0) return;
  await addToCounts(tx, COUNTERS.followers, [actor.id], accepted.length, actor.id);
  await requestRefill(
    tx,
    actor,
    accepted.map(({ followerId }) => followerId),
  );
}

/** Ends a follow or withdraws a request. */
export async function endFollow(tx: Database, followerId: number, followeeId: number): Promise<void> {
  const [ended] = await tx
    .delete(follows)
    .where(isFollow(followerId, followeeId))
    .returning({ accepted: follows.accepted });
  if (!ended) return;
  if (ended.accepted) await addToCounts(tx, COUNTERS.followers, [followeeId], -1, followerId);
  // A new request needs an answer, and the old one's notification would keep it from being announced.
  const { actorId, recipientId, kind } = notifications;
  await tx
    .delete(notifications)
    .where(and(eq(actorId, followerId), eq(recipientId, followeeId), eq(kind, 'FOLLOW_REQUEST')));
}

export function isFollow(followerId: number, followeeId: number) {
  return and(eq(follows.followerId, followerId), eq(follows.followeeId, followeeId));
}

async function addFollows(tx: Database, actor: Actor, followees: readonly OtherMember[]): Promise<void> {
  if (followees.length === 0) return;
  const added = await tx
    .insert(follows)
    .values(
      followees.map(({ id, isPrivate }) => ({ followerId: actor.id, followeeId: id, accepted: !isPrivate })),
    )
    .onConflictDoNothing()
    .returning({ followeeId: follows.followeeId, accepted: follows.accepted });
  const followedIds = added.filter(({ accepted }) => accepted).map(({ followeeId }) => followeeId);
  await addToCounts(tx, COUNTERS.followers, followedIds, 1, actor.id);
  if (followedIds.length > 0) await requestRefill(tx, actor, [actor.id]);
  await notify(
    tx,
    actor,
    added.map(({ followeeId, accepted }) => ({
      kind: accepted ? 'FOLLOW' : 'FOLLOW_REQUEST',
      recipientId: followeeId,
      actorId: actor.id,
    })),
  );
}
