import { eq, getTableColumns, not } from 'drizzle-orm';
import { OLDEST_FIRST } from '../../core/paging/cursor.ts';
import { nestedPages, tableList } from '../../core/paging/pages.ts';
import { comments } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batched.ts';
import { managesComment, seesActivityOf, seesComment } from '../../core/visibility/rules.ts';

export const findComment = lookup('bigint', (select, viewerId) =>
  select(getTableColumns(comments), comments, comments.id).where(seesComment(viewerId, comments)),
);

const commentList = tableList('comment', OLDEST_FIRST, comments, () => comments);

export const commentsOn = nestedPages(commentList, 'bigint', (viewerId, postId) => ({
  from: comments,
  where: [
    eq(comments.postId, postId),
    seesComment(viewerId, { postId, authorId: comments.authorId, status: comments.status }),
  ],
  rank: comments.createdAt,
  id: comments.id,
}));

export const hiddenCommentsOn = nestedPages(commentList, 'bigint', (viewerId, postId) => ({
  from: comments,
  where: [
    eq(comments.postId, postId),
    managesComment(viewerId, { postId, authorId: comments.authorId, status: comments.status }),
    not(seesActivityOf(viewerId, comments.authorId)),
  ],
  rank: comments.createdAt,
  id: comments.id,
}));
