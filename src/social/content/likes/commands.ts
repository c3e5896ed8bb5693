import { inTransaction } from '../../../platform/database/transaction.ts';
import type { Actor } from '../../core/events/effects.ts';
import { lockPublishedPost } from '../posts/locks.ts';
import { addReaction } from '../posts/reactions.ts';

export function likePost(actor: Actor, postId: number): Promise<void> {
  const { db, id: userId } = actor;
  return inTransaction(db, async (tx) => {
    const { authorId } = await lockPublishedPost(tx, userId, postId);
    await addReaction(tx, actor, 'LIKE', { postId, authorId });
  });
}
