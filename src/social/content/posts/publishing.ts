import { eq } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../../platform/database/sql.ts';
import type { Effects } from '../../core/events/effects.ts';
import { sendPostEvent } from '../../core/events/post-events.ts';
import { announcePost } from '../../core/events/timeline.ts';
import { posts } from '../../core/tables/content.ts';
import { reindexHashtags } from './hashtags.ts';

/** A post's position in lists is set when it is first published. Later edits do not move it. */
export async function postShown(
  tx: Database,
  effects: Effects,
  { id, authorId, wasPublished }: { id: number; authorId: number; wasPublished: boolean },
): Promise<void> {
  if (!wasPublished) {
    const published = await tx
      .update(posts)
      .set({ publishedAt: currentInstant, delivery: 'pending' })
      .where(eq(posts.id, id))
      .returning({ id: posts.id, body: posts.body, publishedAt: posts.publishedAt });
    await reindexHashtags(tx, onlyRow(published));
    await announcePost(tx, effects, { postId: id, authorId });
  }
  await sendPostEvent(tx, effects, 'post.published', id);
}

export function postHidden(tx: Database, effects: Effects, { id }: { id: number }): Promise<void> {
  return sendPostEvent(tx, effects, 'post.removed', id);
}
