import { eq, sql } from 'drizzle-orm';
import { nestedPages } from '../../core/paging/pages.ts';
import { posts, reposts } from '../../core/tables/content.ts';
import { seesListedPost, seesRepost } from '../../core/visibility/rules.ts';
import { postList } from '../posts/queries.ts';

export const postsRepostedBy = nestedPages(postList, 'bigint', (viewerId, userId) => ({
  from: sql`${reposts} join ${posts} on ${posts.id} = ${reposts.postId}`,
  where: [eq(reposts.userId, userId), seesListedPost(viewerId, posts), seesRepost(viewerId, userId, posts)],
  rank: reposts.createdAt,
  id: reposts.postId,
}));
