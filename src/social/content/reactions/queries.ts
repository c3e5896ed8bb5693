import { eq, sql } from 'drizzle-orm';
import { nestedPages } from '../../core/paging/pages.ts';
import { likes, posts, reposts } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batched.ts';
import {
  isOwner,
  seesListedPost,
  seesPostOf,
  seesProfileOf,
  seesRepost,
} from '../../core/visibility/rules.ts';
import type { Seen } from '../../core/visibility/viewer.ts';
import { userList } from '../../people/users/queries.ts';
import { postList } from '../posts/queries.ts';
import { type Kind, REACTIONS } from './commands.ts';

export const likersOf = nestedPages(userList, 'bigint', (viewerId, postId) => ({
  from: likes,
  where: [eq(likes.postId, postId), seesPostOf(viewerId, postId), seesProfileOf(viewerId, likes.userId)],
  rank: likes.createdAt,
  id: likes.userId,
}));

export const postsRepostedBy = nestedPages(postList, 'bigint', (viewerId, userId) => ({
  from: sql`${reposts} join ${posts} on ${posts.id} = ${reposts.postId}`,
  where: [eq(reposts.userId, userId), seesListedPost(viewerId, posts), seesRepost(viewerId, userId, posts)],
  rank: reposts.createdAt,
  id: reposts.postId,
}));

/** The resolver that says whether the viewer has this reaction on a post. */
export function viewerHasReacted(kind: Kind) {
  const { table } = REACTIONS[kind];
  const findOwn = lookup('bigint', (select, viewerId) =>
    select({}, table, table.postId).where(isOwner(viewerId, table.userId)),
  );
  return async ({ viewer, id }: Seen<{ id: number }>) =>
    viewer.id !== null && (await findOwn(viewer, id)) !== null;
}
