import { and, eq, gt, or, sql } from 'drizzle-orm';
import { z } from 'zod';
import { prepared } from '../../../platform/database/prepared.ts';
import { onlyRow, rowByRow } from '../../../platform/database/sql.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { decodeCursor, encodeCursor } from '../../core/paging/cursor.ts';
import { DEFAULT_PAGE_SIZE, type Page, type PageArguments } from '../../core/paging/pages.ts';
import { postChanges, postChangesHorizon } from '../../core/tables/content.ts';
import { seesPostOf, viewerParameter } from '../../core/visibility/rules.ts';
import { inShare, type Seen, seenBy, type Viewer } from '../../core/visibility/viewer.ts';

export type PostChange = Seen<typeof postChanges.$inferSelect>;

const CURSOR_KIND = 'post-change';
/**
 * A cursor holds the reader's position, and where the feed ended when the reader began. The reader never saw a post
 * that was removed before that, so a first read can pass through old positions without expiring.
 */
const CURSOR = { position: z.tuple([z.int().min(0), z.int().min(0)]) };

export async function changesAfter(
  viewer: Viewer,
  { first, after }: PageArguments,
): Promise<Page<PostChange>> {
  const size = first ?? DEFAULT_PAGE_SIZE;
  const cursor = after == null ? [] : decodeCursor(CURSOR_KIND, CURSOR, after, 'after').map(Number);
  const [position = 0, began = (await extentOfFeed(viewer)).end] = cursor;
  const rows = await rowsAfter(viewer, position, size + 1);
  // This is read after the page, so that a removal which expires in between is noticed.
  const { horizon, end } = await extentOfFeed(viewer);
  const reached = Math.max(position, began);
  // A cursor is past the end if the database has been restored from a backup.
  if (reached < horizon || reached > end) {
    throw fieldError(
      'CURSOR_EXPIRED',
      'The feed no longer has every change since this cursor. Empty your copy, and start again without "after".',
      'after',
    );
  }
  return {
    edges: rows.slice(0, size).map((row) => ({
      node: seenBy(viewer, row),
      cursor: () => encodeCursor(CURSOR_KIND, [row.position, began]),
    })),
    hasNextPage: rows.length > size,
    hasPreviousPage: after != null,
  };
}

/** A post that has just been hidden is left out. Its job is about to record the removal. */
const selectRows = prepared((db, isMember: boolean) => {
  const viewerId = viewerParameter(isMember);
  const isShown = rowByRow(
    sql`${seesPostOf(null, postChanges.id)} and ${seesPostOf(viewerId, postChanges.id)}`,
  );
  return db
    .select()
    .from(postChanges)
    .where(
      and(
        gt(postChanges.position, sql.placeholder('position')),
        or(eq(postChanges.kind, 'REMOVED'), isShown),
      ),
    )
    .orderBy(postChanges.position)
    .limit(sql.placeholder('limit'));
});

function rowsAfter(viewer: Viewer, position: number, limit: number) {
  const { db, id } = viewer;
  return inShare(viewer, () => selectRows(db, [id !== null], { viewer: id, position, limit }));
}

const selectExtent = prepared((db) => {
  const horizon = sql`coalesce((select max(position) from ${postChangesHorizon}), 0)`;
  const end = sql`greatest(max(${postChanges.position}), ${horizon})`;
  return db.select({ horizon: horizon.mapWith(Number), end: end.mapWith(Number) }).from(postChanges);
});

async function extentOfFeed(viewer: Viewer) {
  return onlyRow(await inShare(viewer, () => selectExtent(viewer.db, [], {})));
}
