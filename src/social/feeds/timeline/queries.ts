import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { isAnyOf } from '../../../platform/database/sql.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { postList, postListing } from '../../content/posts/queries.ts';
import { type Listing, listingOf, type Slicer } from '../../core/paging/listing.ts';
import { type PageArguments, rootPages, sliceOf } from '../../core/paging/pages.ts';
import { posts, reposts } from '../../core/tables/content.ts';
import { follows } from '../../core/tables/people.ts';
import { lookup } from '../../core/visibility/batched.ts';
import { seesListedPost, seesRepost, type ViewerId } from '../../core/visibility/rules.ts';
import type { Member, Viewer } from '../../core/visibility/viewer.ts';
import { WINDOW_MS } from './inboxes.ts';
import { inboxEntries, inboxes } from './tables.ts';

const windowStart = sql`${sql.placeholder('windowStart')}::timestamptz`;
const allPages = rootPages(postList, timelineListing);
const photoPages = rootPages(postList, photoListing);

export function timelineOf(
  member: Member,
  page: PageArguments & { readonly withPhotoOnly?: boolean | null },
) {
  const oldest = new Date(Date.now() - WINDOW_MS);
  const slice = sliceOf(postList, page);
  for (const field of ['after', 'before'] as const) {
    if (slice[field] && new Date(slice[field][0]) < oldest)
      throw fieldError(
        'CURSOR_EXPIRED',
        `The cursor is more than 30 days old. Start again without "${field}".`,
        field,
      );
  }
  return (page.withPhotoOnly ? photoPages : allPages)(member, page, {
    windowStart: oldest.toISOString(),
  });
}

/** The author, and those of `memberIds` whose timelines show the author's posts. */
export async function readersAmong(
  db: Database,
  memberIds: readonly number[],
  authorId: number,
): Promise<number[]> {
  if (memberIds.length === 0) return [];
  const followers = await db
    .select({ id: follows.followerId })
    .from(follows)
    .where(and(eq(follows.followeeId, authorId), isAnyOf(follows.followerId, memberIds), isUnmutedFollow));
  return [authorId, ...followers.map(({ id }) => id)];
}

/**
 * Reads the inbox and merges in what it lacks: posts that were not copied, authors who are not backfilled
 * yet, and posts older than its end. So a timeline is correct however far behind the jobs are.
 */
function timelineListing(viewerId: ViewerId, slicer: Slicer): Listing {
  const { rowsOf, limit } = slicer;
  const inboxEnd = sql`(select at from inbox_end)`;
  const isRecent = sql`${posts.publishedAt} > ${inboxEnd}`;
  // A backward page starts from its oldest posts, however many recent ones there are.
  const needsOlder = slicer.isBackward ? sql`true` : sql`(select count(*) from recent) < ${limit}`;
  const mergedFrom = (sources: SQL, ...conditions: SQL[]) =>
    sql`${postsOfEachSource(viewerId, slicer, conditions)} where ${sources}`;

  const inbox = rowsOf({
    from: inboxEntries,
    where: [
      sql`${inboxEntries.memberId} = ${viewerId} and ${inboxEntries.publishedAt} > ${inboxEnd}`,
      // "offset 0" makes PostgreSQL check entries one by one, and stop when the page is full. "is true" makes
      // it hash the sources once, where a join would read them all for each entry.
      sql`exists (select from ${posts} where ${posts.id} = ${inboxEntries.postId}
        and (${posts.authorId} in (select id from source)) is true and ${seesListedPost(viewerId, posts)} offset 0)`,
    ],
    rank: inboxEntries.publishedAt,
    id: inboxEntries.postId,
  });

  const entries = sql`
    with inbox_end as materialized (
      select greatest(${windowStart}, coalesce((select ${inboxes.completeAfter} from ${inboxes} where ${inboxes.memberId} = ${viewerId}), 'infinity')) as at
    ), recent as materialized (
      (${inbox})
      union (${mergedFrom(sql`source.backfilled`, isRecent, sql`${posts.delivery} <> 'copied'`)})
      union (${mergedFrom(sql`not source.backfilled`, isRecent)})
    )
    table recent union all ${mergedFrom(
      sql`${inboxEnd} > ${windowStart} and ${needsOlder}`,
      sql`${posts.publishedAt} <= ${inboxEnd} and ${posts.publishedAt} > ${windowStart}`,
    )}`;
  return withReposts(viewerId, slicer, entries);
}

/** Skips the inbox, which would be read to its end when few of its posts have photos. */
function photoListing(viewerId: ViewerId, slicer: Slicer): Listing {
  const isWanted = sql`${posts.hasPhoto} and ${posts.publishedAt} > ${windowStart}`;
  return withReposts(
    viewerId,
    slicer,
    postsOfEachSource(viewerId, slicer, [isWanted]),
    sql`${posts.hasPhoto}`,
  );
}

/** `entries` selects the `rank` and `id` of the sources' own posts, and may read `source`. */
function withReposts(viewerId: ViewerId, slicer: Slicer, entries: SQL, isWanted = sql`true`): Listing {
  return listingOf(sql`
    with source as materialized (${sourcesOf(viewerId)}), page as materialized (${slicer.rowsOf(listingOf(entries))})
    table page union all ${repostsAround(viewerId, slicer, isWanted)}`);
}

function postsOfEachSource(viewerId: ViewerId, { rowsOf }: Slicer, conditions: SQL[]): SQL {
  const ofSource = postListing(viewerId, sql`${posts.authorId} = source.id`, ...conditions);
  return sql`select post.* from source cross join lateral (${rowsOf(ofSource)}) post`;
}

const isUnmutedFollow = sql`(${follows.accepted} and not ${follows.muted})`;

/** The members whose posts and reposts make up the viewer's timeline. The viewer is one of them. */
function sourcesOf(viewerId: ViewerId): SQL {
  return sql`select ${follows.followeeId} as id, ${follows.backfilled}, ${follows.showReposts} from ${follows}
    where ${follows.followerId} = ${viewerId} and ${isUnmutedFollow} union all select ${viewerId}, false, true`;
}

// A post has one place in a timeline: where it first entered. So another repost neither repeats nor moves it.
// Reposts are not copied to inboxes, because finding those that await a copy would cost as much as finding all.

/**
 * Selects the `rank` and `id` of the reposted posts that may belong in a page. The statement must define
 * `source`, and `page`, which is the same slice without reposts.
 */
function repostsAround(viewerId: ViewerId, slicer: Slicer, isWanted: SQL): SQL {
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
  const oldest = sql.raw(`now() - interval '${WINDOW_MS} milliseconds'`);
  const reposterId: SQL<number | null> = firstReposter(
    viewerId,
    sql`(${sourcesOf(viewerId)})`,
    oldest,
  ).mapWith(Number);
  return select({ reposterId }, posts, posts.id);
});

/** The member whose repost puts the post in the viewer's timeline, or null. */
export async function timelineReposterOf(viewer: Viewer, postId: number): Promise<number | null> {
  return viewer.id === null ? null : ((await findFirstReposter(viewer, postId))?.reposterId ?? null);
}

/** For a row of `posts`. It is null if the timeline has the post without a repost, or must not show it. */
function firstReposter(viewerId: ViewerId, sources: SQL, oldest: SQL): SQL {
  const isRecent = sql`${posts.publishedAt} > ${oldest}`;
  const isOwnAndRecent = sql`(${posts.authorId} = ${viewerId} and ${isRecent})`;
  const isMutedOrDelivered = sql`exists (select from ${follows} where ${follows.followerId} = ${viewerId}
    and ${follows.followeeId} = ${posts.authorId} and (${follows.muted} or (${follows.accepted} and ${isRecent})))`;
  // "is true" makes PostgreSQL hash the sources once. "offset 0" makes it check one repost at a time.
  return sql`case when not ${isOwnAndRecent} and not ${isMutedOrDelivered} and ${seesListedPost(viewerId, posts)} then (
    select user_id from (
      select user_id from ${reposts} earliest where post_id = ${posts.id} and created_at >= ${oldest}
        and (user_id in (select id from ${sources} reposter where show_reposts)) is true
      order by created_at, user_id offset 0) earliest
    where (${seesRepost(viewerId, sql`earliest.user_id`, posts)}) is true limit 1) end`;
}
