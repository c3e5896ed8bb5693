import { and, eq } from 'drizzle-orm';
import { isAnyOf } from '../../platform/database/sql.ts';
import { OLDEST_FIRST } from '../paging/cursor.ts';
import { type Listable, nestedPages, pick } from '../paging/pages.ts';
import { seesComment } from '../visibility/rules.ts';
import { lookup, type Seen } from '../visibility/viewer.ts';
import { comments } from './tables.ts';

type CommentRow = typeof comments.$inferSelect;
export type Comment = Seen<CommentRow>;

export const findComment = lookup(
  (viewer, ids: readonly number[]): Promise<CommentRow[]> =>
    viewer.db
      .select()
      .from(comments)
      .where(and(isAnyOf(comments.id, ids), seesComment(viewer.id, comments))),
  (comment) => comment.id,
);

const commentList: Listable<CommentRow> = {
  kind: 'comment',
  ordering: OLDEST_FIRST,
  select: (viewer, picks, order) =>
    viewer.db
      .select({ row: comments, list: pick.list, rank: pick.time })
      .from(comments)
      .innerJoin(picks, eq(comments.id, pick.id))
      .orderBy(order),
};

export const commentsOn = nestedPages(commentList, 'bigint', (viewer, postId) => ({
  from: comments,
  where: [eq(comments.postId, postId), seesComment(viewer.id, { postId, authorId: comments.authorId })],
  rank: comments.createdAt,
  id: comments.id,
}));
