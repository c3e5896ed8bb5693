import { and, eq, lt, ne, not, type SQL, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { currentInstant, isAnyOf, isInFirst } from '../../../platform/database/sql.ts';
import { postChanges, postChangesHorizon, posts } from '../../core/tables/content.ts';
import { seesPost, seesPostOf } from '../../core/visibility/rules.ts';

const POST_CHANGES_LOCK = 3;
const REMOVALS_PER_BATCH = 5000;

const isListedButHidden = and(ne(postChanges.kind, 'REMOVED'), not(seesPostOf(null, postChanges.id)));

/**
 * Moves the posts to the end of the feed, as they are now. A public post moves even if it looks unchanged: it may
 * have been hidden for a moment, and a reader may have passed it then.
 */
export async function recordChanges(tx: Database, postIds: readonly number[]): Promise<void> {
  if (postIds.length === 0) return;
  await lockFeed(tx);
  await tx
    .update(postChanges)
    .set({
      kind: 'REMOVED',
      position: sql`default`,
      authorId: null,
      editedAt: null,
      changedAt: currentInstant,
    })
    .where(and(isAnyOf(postChanges.id, postIds), isListedButHidden));
  await tx.execute(listPublicPosts(isAnyOf(posts.id, postIds)));
}

/** Run it under the feed's lock, or in the transaction that fills an empty database. */
export function listPublicPosts(condition: SQL = sql`true`): SQL {
  return sql`insert into ${postChanges} as listed (post_id, kind, author_id, edited_at)
    select ${posts.id}, 'PUBLISHED', ${posts.authorId}, ${posts.editedAt} from ${posts}
    where ${condition} and ${seesPost(null, posts)} order by ${posts.publishedAt}, ${posts.id}
    on conflict (post_id) do update set position = excluded.position, author_id = excluded.author_id,
      edited_at = excluded.edited_at, changed_at = excluded.changed_at,
      kind = case when listed.kind = 'REMOVED' then 'PUBLISHED'
        when listed.edited_at is distinct from excluded.edited_at then 'EDITED' else listed.kind end`;
}

/** Records only what the feed has wrong, as after a write by an older release or by hand. */
export async function repairChanges(tx: Database, postIds: readonly number[]): Promise<void> {
  const isCurrent = sql`exists (select from ${postChanges} where ${postChanges.id} = ${posts.id}
    and ${postChanges.kind} <> 'REMOVED' and ${postChanges.editedAt} is not distinct from ${posts.editedAt})`;
  const wrong = await tx
    .select({ id: posts.id })
    .from(posts)
    .where(and(isAnyOf(posts.id, postIds), seesPost(null, posts), not(isCurrent)))
    .union(
      tx
        .select({ id: postChanges.id })
        .from(postChanges)
        .where(and(isAnyOf(postChanges.id, postIds), isListedButHidden)),
    );
  await recordChanges(
    tx,
    wrong.map(({ id }) => id),
  );
}

/** Deletes a batch of the removals that are over 30 days old. Resolves with whether more may remain. */
export async function expireRemovals(tx: Database): Promise<boolean> {
  await lockFeed(tx);
  const isOld = sql`${eq(postChanges.kind, 'REMOVED')} and ${lt(postChanges.changedAt, sql`now() - interval '30 days'`)}`;
  const expired = await tx
    .delete(postChanges)
    .where(isInFirst(REMOVALS_PER_BATCH, postChanges, isOld))
    .returning({ position: postChanges.position });
  if (expired.length === 0) return false;
  const positions = [...expired, ...(await tx.delete(postChangesHorizon).returning())];
  await tx
    .insert(postChangesHorizon)
    .values({ position: Math.max(...positions.map(({ position }) => position)) });
  return expired.length === REMOVALS_PER_BATCH;
}

/** Positions are drawn and committed under one lock, so none can appear behind a reader's cursor. */
async function lockFeed(tx: Database): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(${POST_CHANGES_LOCK}, 0)`);
}
