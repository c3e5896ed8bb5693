import { and, eq, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { addToCounts, COUNTERS } from '../../core/counters/commands.ts';
import { notFound } from '../../core/errors.ts';
import type { Actor } from '../../core/events/effects.ts';
import { notify } from '../../core/events/notify.ts';
import { REPOSTED } from '../../core/events/signals.ts';
import { likes, reposts } from '../../core/tables/content.ts';
import { users } from '../../core/tables/people.ts';
import type { Member } from '../../core/visibility/viewer.ts';
import { lockPost, lockPublishedPost } from '../posts/locks.ts';

/** A like and a repost are both reactions: a member has at most one of each kind on a post. */
export const REACTIONS = {
  LIKE: { table: likes, counter: COUNTERS.likes },
  REPOST: { table: reposts, counter: COUNTERS.reposts },
};

export type Kind = keyof typeof REACTIONS;

/** Counts the reaction and notifies the author. Resolves with false if the member already had it. */
async function addReaction(
  tx: Database,
  actor: Actor,
  kind: Kind,
  { postId, authorId }: { postId: number; authorId: number },
): Promise<boolean> {
  const { table, counter } = REACTIONS[kind];
  const userId = actor.id;
  const [added] = await tx.insert(table).values({ userId, postId }).onConflictDoNothing().returning();
  if (!added) return false;
  await addToCounts(tx, counter, [postId], 1, userId);
  await notify(tx, actor, [{ kind, recipientId: authorId, actorId: userId, postId }]);
  return true;
}

/** Resolves with whether the member had the reaction. */
export async function removeReaction(tx: Database, kind: Kind, userId: number, postId: number) {
  const { table, counter } = REACTIONS[kind];
  const [removed] = await tx
    .delete(table)
    .where(and(eq(table.userId, userId), eq(table.postId, postId)))
    .returning();
  if (removed) await addToCounts(tx, counter, [postId], -1, userId);
  return removed !== undefined;
}

/** The command that takes back a member's own reaction. It works even on a post that they no longer see. */
export function undoReaction(kind: Kind) {
  return ({ db, id }: Member, postId: number): Promise<void> =>
    inTransaction(db, async (tx) => {
      const post = await lockPost(tx, id, postId);
      const wasRemoved = await removeReaction(tx, kind, id, postId);
      if (!wasRemoved && !post?.isVisible) throw notFound('post');
    });
}

export function likePost(actor: Actor, postId: number): Promise<void> {
  const { db, id: userId } = actor;
  return inTransaction(db, async (tx) => {
    const { authorId } = await lockPublishedPost(tx, userId, postId);
    await addReaction(tx, actor, 'LIKE', { postId, authorId });
  });
}

export function repost(actor: Actor, postId: number): Promise<void> {
  const { db, id: userId } = actor;
  return inTransaction(db, async (tx) => {
    const { authorId } = await lockPublishedPost(tx, userId, postId);
    if ((await tx.$count(users, sql`${users.id} = ${authorId} and ${users.isPrivate}`)) > 0)
      throw fieldError('FORBIDDEN', 'The posts of a private profile cannot be reposted.');
    const isNew = await addReaction(tx, actor, 'REPOST', { postId, authorId });
    if (isNew) actor.signals.send(tx, REPOSTED, { postId, reposterId: userId });
  });
}
