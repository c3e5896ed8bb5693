import { and, eq, getTableColumns, type SQL, sql } from 'drizzle-orm';
import { isAnyOf } from '../../platform/database/sql.ts';
import { NEWEST_FIRST } from '../paging/cursor.ts';
import {
  type Listable,
  type Listing,
  nestedPages,
  type PageArguments,
  pick,
  rootPage,
} from '../paging/pages.ts';
import { onlyIf, userDetail } from '../users/queries.ts';
import { seesContent, seesPost } from '../visibility/rules.ts';
import { lookup, type Seen, type Viewer } from '../visibility/viewer.ts';
import { posts } from './tables.ts';

type PostRow = Omit<typeof posts.$inferSelect, 'search'>;
export type Post = Seen<PostRow>;

const { search: _, ...postColumns } = getTableColumns(posts);

export const findPost = lookup(
  (viewer, ids: readonly number[]): Promise<PostRow[]> =>
    viewer.db
      .select(postColumns)
      .from(posts)
      .where(and(isAnyOf(posts.id, ids), seesPost(viewer.id, posts))),
  (post) => post.id,
);

export const postList: Listable<PostRow> = {
  kind: 'post',
  ordering: NEWEST_FIRST,
  select: (viewer, picks, order) =>
    viewer.db
      .select({ row: postColumns, list: pick.list, rank: pick.time })
      .from(posts)
      .innerJoin(picks, eq(posts.id, pick.id))
      .orderBy(order),
};

/** The posts that meet the conditions, of those that the viewer may see. */
export function postListing(viewer: Viewer, ...conditions: SQL[]): Listing {
  return {
    from: posts,
    where: [...conditions, seesPost(viewer.id, posts)],
    rank: posts.publishedAt,
    id: posts.id,
  };
}

export function postsWhere(viewer: Viewer, page: PageArguments, ...conditions: SQL[]) {
  return rootPage(postList, viewer, postListing(viewer, ...conditions), page);
}

/** What an anonymous visitor sees, less whatever blocks hide from this viewer. */
export function publicPosts(viewer: Viewer, page: PageArguments) {
  return viewer.id === null ? postsWhere(viewer, page) : postsWhere(viewer, page, seesPost(null, posts));
}

export const postsBy = nestedPages(postList, 'bigint', (viewer, authorId) =>
  postListing(viewer, eq(posts.authorId, authorId)),
);

export const postCountOf = userDetail((viewerId, user) =>
  onlyIf<number>(
    seesContent(viewerId, user),
    sql`(select count(*)::int from ${posts} where ${posts.authorId} = ${user.id})`,
  ),
);
