import { eq, type SQL, sql } from 'drizzle-orm';
import { NEWEST_FIRST } from '../../core/paging/cursor.ts';
import type { Listing } from '../../core/paging/listing.ts';
import { nestedPages, rootPages, tableList } from '../../core/paging/pages.ts';
import { postColumns, posts } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batched.ts';
import {
  isPublished,
  seesContent,
  seesListedPost,
  seesPost,
  type ViewerId,
} from '../../core/visibility/rules.ts';
import { onlyIf, userDetail } from '../../people/users/queries.ts';

export const findPost = lookup('bigint', (select, viewerId) =>
  select(postColumns, posts, posts.id).where(seesPost(viewerId, posts)),
);

export const postList = tableList('post', NEWEST_FIRST, posts, () => postColumns);

/** The published posts that meet the conditions, of those that the viewer may see. */
export function postListing(viewerId: ViewerId, ...conditions: SQL[]): Listing {
  return {
    from: posts,
    where: [...conditions, seesListedPost(viewerId, posts)],
    rank: posts.publishedAt,
    id: posts.id,
  };
}

/** The posts that an anonymous visitor sees, except those that a block hides from this viewer. */
export const publicPosts = rootPages(postList, (viewerId) =>
  viewerId === null ? postListing(null) : postListing(viewerId, seesPost(null, posts)),
);

/** Includes unpublished posts when the viewer is their author. */
export const postsBy = nestedPages(postList, 'bigint', (viewerId, authorId) => ({
  ...postListing(viewerId),
  where: [eq(posts.authorId, authorId), seesPost(viewerId, posts)],
}));

export const postCountOf = userDetail((viewerId, user) =>
  onlyIf<number>(
    seesContent(viewerId, user),
    sql`(select count(*)::int from ${posts} where ${posts.authorId} = ${user.id} and ${isPublished(posts)})`,
  ),
);
