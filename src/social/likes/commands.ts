import { and, eq } from 'drizzle-orm';
import { notFound } from '../graph/errors.ts';
import { addToCount, lockPost, lockVisiblePost } from '../posts/commands.ts';
import type { Member } from '../visibility/viewer.ts';
import { likes } from './tables.ts';

export function likePost({ db, id: userId }: Member, postId: number): Promise<void> {
  return db.transaction(async (tx) => {
    await lockVisiblePost(tx, userId, postId);
    const [added] = await tx.insert(likes).values({ userId, postId }).onConflictDoNothing().returning();
    if (added) await addToCount(tx, postId, 'likeCount', 1);
  });
}

/** A member's own like can be removed from a post that they no longer see. */
export function unlikePost({ db, id: userId }: Member, postId: number): Promise<void> {
  return db.transaction(async (tx) => {
    const post = await lockPost(tx, userId, postId);
    const [removed] = await tx
      .delete(likes)
      .where(and(eq(likes.userId, userId), eq(likes.postId, postId)))
      .returning();
    if (removed) await addToCount(tx, postId, 'likeCount', -1);
    else if (!post?.isVisible) throw notFound('post');
  });
}
