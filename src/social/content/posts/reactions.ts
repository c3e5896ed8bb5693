import { and, eq } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { addToCounts, COUNTERS } from '../../core/counters/commands.ts';
import { notFound } from '../../core/errors.ts';
import type { Actor } from '../../core/events/effects.ts';
import { notify } from '../../core/events/notify.ts';
import { likes, reposts } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batches.ts';
import { isOwner } from '../../core/visibility/rules.ts';
import type { Member, Seen } from '../../core/visibility/viewer.ts';
import { lockPost } from './locks.ts';

/** A like and a repost are both reactions: a member has at most one of each kind on a post. */
const REACTIONS = {
  LIKE: { table: likes, counter: COUNTERS.likes },
  REPOST: { table: reposts, counter: COUNTERS.reposts },
};

type Kind = keyof typeof REACTIONS;

/** Counts the reaction and notifies the author. Resolves with false if the member already had it. */
export async function addReaction(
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

/** The resolver that says whether the viewer has this reaction on a post. */
export function viewerHasReacted(kind: Kind) {
  const { table } = REACTIONS[kind];
  const findOwn = lookup('bigint', (select, viewerId) =>
    select({}, table, table.postId).where(isOwner(viewerId, table.userId)),
  );
  return async ({ viewer, id }: Seen<{ id: number }>) =>
    viewer.id !== null && (await findOwn(viewer, id)) !== null;
}
