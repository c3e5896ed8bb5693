import { type SQL, sql } from 'drizzle-orm';
import type { Slicer } from '../../core/paging/listing.ts';
import { posts, reposts } from '../../core/tables/content.ts';
import { follows } from '../../core/tables/people.ts';
import { lookup } from '../../core/visibility/batched.ts';
import { seesListedPost, seesRepost, type ViewerId } from '../../core/visibility/rules.ts';
import type { Viewer } from '../../core/visibility/viewer.ts';
import { WINDOW_MS } from './inboxes.ts';
import { sourcesOf } from './sources.ts';

// A post has one place in a timeline: where it first entered. So another repost neither repeats nor moves it.
// Reposts are not copied to inboxes, because finding those that await a copy would cost as much as finding all.

/**
 * Selects the `rank` and `id` of the reposted posts that may belong in a page. The statement must define
 * `source`, and `page`, which is the same slice without reposts.
 */
export function repostsAround(viewerId: ViewerId, slicer: Slicer, windowStart: SQL, isWanted: SQL): SQL {
  // A full forward page ends at its oldest post. Older reposts cannot be in it, and need no checks.
  const pageEnd = slicer.isBackward
    ? sql`null`
    : sql`(select min(rank) from page having count(*) = ${slicer.limit})`;
  const ofSource = slicer.rowsOf({
    from: reposts,
    where: [
      sql`${reposts.userId} = source.id and ${reposts.createdAt} >= coalesce(${pageEnd}, ${windowStart})`,
      sql`${reposts.userId} = (select ${firstReposter(viewerId, sql`source`, windowStart)} from ${posts}
        where ${posts.id} = ${reposts.postId} and ${isWanted})`,
    ],
    rank: reposts.createdAt,
    id: reposts.postId,
  });
  return sql`select repost.* from source cross join lateral (${ofSource}) repost where source.show_reposts`;
}

const findFirstReposter = lookup('bigint', (select, viewerId) => {
  const windowStart = sql.raw(`now() - interval '${WINDOW_MS} milliseconds'`);
  const reposterId: SQL<number | null> = firstReposter(
    viewerId,
    sql`(${sourcesOf(viewerId)})`,
    windowStart,
  ).mapWith(Number);
  return select({ reposterId }, posts, posts.id);
});

/** The member whose repost puts the post in the viewer's timeline, or null. */
export async function timelineReposterOf(viewer: Viewer, postId: number): Promise<number | null> {
  return viewer.id === null ? null : ((await findFirstReposter(viewer, postId))?.reposterId ?? null);
}

/** For a row of `posts`. It is null if the timeline has the post without a repost, or must not show it. */
function firstReposter(viewerId: ViewerId, sources: SQL, windowStart: SQL): SQL {
  const isRecent = sql`${posts.publishedAt} > ${windowStart}`;
  const isOwnAndRecent = sql`(${posts.authorId} = ${viewerId} and ${isRecent})`;
  const isMutedOrDelivered = sql`exists (select from ${follows} where ${follows.followerId} = ${viewerId}
    and ${follows.followeeId} = ${posts.authorId} and (${follows.muted} or (${follows.accepted} and ${isRecent})))`;
  // "is true" makes PostgreSQL hash the sources once. "offset 0" makes it check one repost at a time.
  return sql`case when not ${isOwnAndRecent} and not ${isMutedOrDelivered} and ${seesListedPost(viewerId, posts)} then (
    select user_id from (
      select user_id from ${reposts} earliest where post_id = ${posts.id} and created_at >= ${windowStart}
        and (user_id in (select id from ${sources} reposter where show_reposts)) is true
      order by created_at, user_id offset 0) earliest
    where (${seesRepost(viewerId, sql`earliest.user_id`, posts)}) is true limit 1) end`;
}
