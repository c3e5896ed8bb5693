import { eq, sql } from 'drizzle-orm';
import { onlyRow } from '../../platform/database/sql.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import { notFound } from '../graph/errors.ts';
import { bodyText } from '../graph/input.ts';
import { addToCount, lockPost, lockVisiblePost } from '../posts/commands.ts';
import { seesComment } from '../visibility/rules.ts';
import type { Member } from '../visibility/viewer.ts';
import { comments } from './tables.ts';

export function addComment({ db, id: authorId }: Member, postId: number, text: string): Promise<number> {
  const body = parseInput(bodyText, text, 'body');
  return db.transaction(async (tx) => {
    await lockVisiblePost(tx, authorId, postId);
    const { id } = onlyRow(
      await tx.insert(comments).values({ postId, authorId, body }).returning({ id: comments.id }),
    );
    await addToCount(tx, postId, 'commentCount', 1);
    return id;
  });
}

/** Returns the id of the comment's post. */
export function deleteComment({ db, id: memberId }: Member, commentId: number): Promise<number> {
  const isComment = eq(comments.id, commentId);
  return db.transaction(async (tx) => {
    const [comment] = await tx
      .select({
        postId: comments.postId,
        authorId: comments.authorId,
        isVisible: sql<boolean>`${seesComment(memberId, comments)}`,
      })
      .from(comments)
      .where(isComment);
    const isOwn = comment?.authorId === memberId;
    if (!comment || !(isOwn || comment.isVisible)) throw notFound('comment');

    const post = await lockPost(tx, memberId, comment.postId);
    if (post && !isOwn && post.authorId !== memberId) {
      throw fieldError('FORBIDDEN', "Only its author, or the post's, may delete a comment.");
    }
    const [deleted] = await tx.delete(comments).where(isComment).returning({ id: comments.id });
    if (!deleted) throw notFound('comment');
    await addToCount(tx, comment.postId, 'commentCount', -1);
    return comment.postId;
  });
}
