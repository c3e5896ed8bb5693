import { eq, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../../platform/database/sql.ts';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { parseInput } from '../../../platform/graphql/input.ts';
import { addToCounts, COUNTERS } from '../../core/counters/commands.ts';
import { notFound } from '../../core/errors.ts';
import type { Actor, Effects } from '../../core/events/effects.ts';
import { notify } from '../../core/events/notify.ts';
import { bodyText } from '../../core/input.ts';
import { comments, NOT_YET_SCREENED, posts } from '../../core/tables/content.ts';
import { managesComment, seesComment } from '../../core/visibility/rules.ts';
import type { Member } from '../../core/visibility/viewer.ts';
import { lockPost, lockPublishedPost } from '../posts/locks.ts';

const COMMENTS_LOCK = 1;

export function addComment(actor: Actor, postId: number, text: string): Promise<number> {
  const { db, id: authorId } = actor;
  const body = parseInput(bodyText, text, 'body');
  return inTransaction(db, async (tx) => {
    await lockPublishedPost(tx, authorId, postId);
    const { id } = onlyRow(
      await tx
        .insert(comments)
        .values({ postId, authorId, body, ...NOT_YET_SCREENED })
        .returning({ id: comments.id }),
    );
    await actor.screen(tx, actor, { kind: 'comment', id });
    return id;
  });
}

/** Returns the id of the comment's post. */
export function deleteComment({ db, id: memberId }: Member, commentId: number): Promise<number> {
  const isComment = eq(comments.id, commentId);
  return inTransaction(db, async (tx) => {
    const [comment] = await tx
      .select({
        postId: comments.postId,
        authorId: comments.authorId,
        isKnown: sql<boolean>`${seesComment(memberId, comments)} or ${managesComment(memberId, comments)}`,
      })
      .from(comments)
      .where(isComment);
    const isOwn = comment?.authorId === memberId;
    if (!comment || !(isOwn || comment.isKnown)) throw notFound('comment');

    const post = await lockPost(tx, memberId, comment.postId);
    if (post && !isOwn && post.authorId !== memberId) {
      throw fieldError('FORBIDDEN', 'Only the author of the comment or of the post may delete it.');
    }
    const [deleted] = await tx.delete(comments).where(isComment).returning({ status: comments.status });
    if (!deleted) throw notFound('comment');
    if (deleted.status === 'published')
      await addToCounts(tx, COUNTERS.comments, [comment.postId], -1, memberId);
    return comment.postId;
  });
}

interface ShownComment {
  readonly id: number;
  readonly postId: number;
  readonly authorId: number;
  readonly wasPublished: boolean;
}

export async function commentShown(
  tx: Database,
  effects: Effects,
  { id, postId, authorId, wasPublished }: ShownComment,
): Promise<void> {
  if (!wasPublished) {
    // The lock makes comments commit in cursor order. Otherwise paging from the oldest could skip one.
    await tx.execute(sql`select pg_advisory_xact_lock(${COMMENTS_LOCK}, hashint8(${postId}))`);
    await tx.update(comments).set({ createdAt: currentInstant }).where(eq(comments.id, id));
    const post = onlyRow(
      await tx.select({ authorId: posts.authorId }).from(posts).where(eq(posts.id, postId)),
    );
    await notify(tx, effects, [
      { kind: 'COMMENT', recipientId: post.authorId, actorId: authorId, postId, commentId: id },
    ]);
  }
  await addToCounts(tx, COUNTERS.comments, [postId], 1, authorId);
}

export function commentHidden(tx: Database, _: Effects, { postId, authorId }: ShownComment): Promise<void> {
  return addToCounts(tx, COUNTERS.comments, [postId], -1, authorId);
}
