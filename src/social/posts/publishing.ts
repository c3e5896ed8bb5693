import { and, eq, gt } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../platform/database/sql.ts';
import { handle, type JobKind } from '../../platform/jobs/kinds.ts';
import type { Effects, PublicPostEvent } from '../graph/actor.ts';
import { postIds, userIds } from '../graph/ids.ts';
import { reindexHashtags } from '../hashtags/commands.ts';
import { announcePost } from '../timeline/events.ts';
import { users } from '../users/tables.ts';
import { seesCard } from '../visibility/rules.ts';
import { posts } from './tables.ts';

const POSTS_PER_WITHDRAWAL = 50;
const eventColumns = { id: posts.id, authorId: posts.authorId, coffeeId: posts.coffeeId, score: posts.score };

const WITHDRAW: JobKind<{ authorId: number; afterId: number }> = {
  name: 'posts.withdraw',
  lane: 'atomic',
  payload: z.object({ authorId: z.int(), afterId: z.int() }),
};

/** A post takes its place in every list when it is first shown, and keeps it through later edits. */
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
  await tellIfPublic(tx, effects, 'post.published', id);
}

export function postHidden(tx: Database, effects: Effects, { id }: { id: number }): Promise<void> {
  return tellIfPublic(tx, effects, 'post.removed', id);
}

/** For a public profile that has just stopped being one: partners are told that each of its posts has gone. */
export function requestWithdrawal(tx: Database, { jobs }: Effects, authorId: number): Promise<void> {
  return jobs.enqueue(tx, WITHDRAW, { authorId, afterId: 0 });
}

export function withdrawJob(effects: Effects) {
  return handle(WITHDRAW, async (tx, { authorId, afterId }) => {
    const lastId = await withdrawSome(tx, effects, authorId, afterId);
    if (lastId !== undefined) await effects.jobs.enqueue(tx, WITHDRAW, { authorId, afterId: lastId });
  });
}

/** Resolves with the id to go on from, or undefined when there are no more. */
export async function withdrawSome(
  tx: Database,
  effects: Effects,
  authorId: number,
  afterId: number,
): Promise<number | undefined> {
  const isNext = and(eq(posts.authorId, authorId), gt(posts.id, afterId), eq(posts.status, 'published'));
  const batch = await tx
    .select(eventColumns)
    .from(posts)
    .where(isNext)
    .orderBy(posts.id)
    .limit(POSTS_PER_WITHDRAWAL);
  for (const post of batch) await effects.tellPartners(tx, eventOf('post.removed', post));
  return batch.at(-1)?.id;
}

async function tellIfPublic(
  tx: Database,
  effects: Effects,
  type: PublicPostEvent['type'],
  id: number,
): Promise<void> {
  const [post] = await tx
    .select(eventColumns)
    .from(posts)
    .innerJoin(users, eq(users.id, posts.authorId))
    .where(and(eq(posts.id, id), seesCard(null, users)));
  if (post) await effects.tellPartners(tx, eventOf(type, post));
}

function eventOf(
  type: PublicPostEvent['type'],
  post: Pick<typeof posts.$inferSelect, keyof typeof eventColumns>,
): PublicPostEvent {
  return { type, data: { ...post, id: postIds.format(post.id), authorId: userIds.format(post.authorId) } };
}
