import { and, eq } from 'drizzle-orm';
import { nestedPages } from '../paging/pages.ts';
import { userList } from '../users/queries.ts';
import { isOwner, seesCardOf, seesPostOf } from '../visibility/rules.ts';
import { lookup, type Viewer } from '../visibility/viewer.ts';
import { likes } from './tables.ts';

export const likersOf = nestedPages(userList, 'bigint', (viewerId, postId) => ({
  from: likes,
  where: [eq(likes.postId, postId), seesPostOf(viewerId, postId), seesCardOf(viewerId, likes.userId)],
  rank: likes.createdAt,
  id: likes.userId,
}));

const findOwnLike = lookup(
  (db, viewerId, isWanted) =>
    db
      .select({ postId: likes.postId })
      .from(likes)
      .where(and(isOwner(viewerId, likes.userId), isWanted(likes.postId))),
  (like) => like.postId,
);

export async function hasLiked(viewer: Viewer, postId: number): Promise<boolean> {
  return viewer.id !== null && (await findOwnLike(viewer, postId)) !== null;
}
