import { and, eq } from 'drizzle-orm';
import { isAnyOf } from '../../platform/database/sql.ts';
import { nestedPages } from '../paging/pages.ts';
import { userList } from '../users/queries.ts';
import { seesCardOf, seesPostOf } from '../visibility/rules.ts';
import { batched } from '../visibility/viewer.ts';
import { likes } from './tables.ts';

export const likersOf = nestedPages(userList, 'bigint', (viewer, postId) => ({
  from: likes,
  where: [eq(likes.postId, postId), seesPostOf(viewer.id, postId), seesCardOf(viewer.id, likes.userId)],
  rank: likes.createdAt,
  id: likes.userId,
}));

export const hasLiked = batched<number, boolean>(async ({ db, id: userId }, postIds) => {
  if (userId === null) return () => false;
  const rows = await db
    .select({ postId: likes.postId })
    .from(likes)
    .where(and(eq(likes.userId, userId), isAnyOf(likes.postId, postIds)));
  const liked = new Set(rows.map(({ postId }) => postId));
  return (postId) => liked.has(postId);
});
