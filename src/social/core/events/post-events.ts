import { and, desc, eq, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../../platform/database/database.ts';
import { handle, type JobKind } from '../../../platform/jobs/kinds.ts';
import { postIds, userIds } from '../ids.ts';
import { lockMembers } from '../lock-members.ts';
import { posts } from '../tables/content.ts';
import { users } from '../tables/people.ts';
import { isPublished, seesProfile } from '../visibility/rules.ts';
import type { Effects, PublicPostEvent } from './effects.ts';

const POSTS_PER_BATCH = 50;

// For `postChanges`, a write only names what it touched, public or not. The job runs after the write has
// committed, and records what is true by then. So concurrent writes, such as a new post and a change of privacy,
// need no common lock.

export const RECORD_POST: JobKind<number> = { name: 'post-changes.post', lane: 'atomic', payload: z.int() };

export const RECORD_AUTHOR: JobKind<{ authorId: number; afterId: number }> = {
  name: 'post-changes.author',
  lane: 'atomic',
  payload: z.object({ authorId: z.int(), afterId: z.int() }),
};

/** Call it when a profile may have become public, or stopped being public. */
export function queueAuthorChange(tx: Database, { jobs }: Effects, authorId: number): Promise<void> {
  return jobs.enqueue(tx, RECORD_AUTHOR, { authorId, afterId: 0 });
}

type EventType = PublicPostEvent['type'];

const eventColumns = { id: posts.id, authorId: posts.authorId, coffeeId: posts.coffeeId, score: posts.score };

/** A position among a member's posts. Their events are sent from the newest to the oldest. */
export const postPosition = z.object({ publishedAt: z.string(), id: z.int() });
type PostPosition = z.output<typeof postPosition>;

const profileEvents = z.object({ authorId: z.int(), isPublic: z.boolean(), before: postPosition });
const PROFILE_EVENTS: JobKind<z.output<typeof profileEvents>> = {
  name: 'posts.retell',
  lane: 'atomic',
  payload: profileEvents,
};

/** Tells partners of a change to one post, by webhook and in `postChanges`. */
export async function sendPostEvent(
  tx: Database,
  effects: Effects,
  type: EventType,
  id: number,
  onlyFor?: 'untold',
): Promise<void> {
  await effects.jobs.enqueue(tx, RECORD_POST, id);
  const [found] = await tx
    .select({ post: eventColumns, isPublic: sql<boolean>`${seesProfile(null, users)}` })
    .from(posts)
    .innerJoin(users, eq(users.id, posts.authorId))
    .where(eq(posts.id, id));
  if (found?.isPublic) await effects.tellPartners(tx, { ...eventOf(type, found.post), onlyFor });
  // The profile may have just been hidden, and its job cannot send an event for a deleted post.
  else if (found && type === 'post.removed')
    await effects.tellPartners(tx, { ...eventOf(type, found.post), onlyFor: 'told' });
}

/** When a profile becomes public or stops being public, partners get an event for each of its posts. */
export async function queueProfileEvents(
  tx: Database,
  effects: Effects,
  authorId: number,
  isPublic: boolean,
): Promise<void> {
  await queueAuthorChange(tx, effects, authorId);
  const before = await newestPosition(tx, authorId);
  if (before) await effects.jobs.enqueue(tx, PROFILE_EVENTS, { authorId, isPublic, before });
}

export function profileEventsJob(effects: Effects) {
  return handle(PROFILE_EVENTS, async (tx, { authorId, isPublic, before }) => {
    await lockMembers(tx, [authorId], 'shared');
    const isPublicNow = (await tx.$count(users, and(eq(users.id, authorId), seesProfile(null, users)))) > 0;
    // The profile has changed back, and that change queued its own job.
    if (isPublicNow !== isPublic) return;
    const next = await sendPostEvents(
      tx,
      effects,
      isPublic ? 'post.published' : 'post.removed',
      authorId,
      before,
    );
    if (next) await effects.jobs.enqueue(tx, PROFILE_EVENTS, { authorId, isPublic, before: next });
  });
}

/** The position just after the member's newest post, so that later, private posts get no events. */
export async function newestPosition(tx: Database, authorId: number): Promise<PostPosition | undefined> {
  const [newest] = await postsBefore(tx, authorId).limit(1);
  return newest && { publishedAt: newest.publishedAt.toISOString(), id: newest.post.id + 1 };
}

/** Resolves with the position to continue from, or undefined after the last post. */
export async function sendPostEvents(
  tx: Database,
  effects: Effects,
  type: EventType,
  authorId: number,
  before: PostPosition,
): Promise<PostPosition | undefined> {
  const batch = await postsBefore(tx, authorId, before).limit(POSTS_PER_BATCH);
  for (const { post } of batch) await effects.tellPartners(tx, eventOf(type, post));
  const last = batch[POSTS_PER_BATCH - 1];
  return last && { publishedAt: last.publishedAt.toISOString(), id: last.post.id };
}

function postsBefore(tx: Database, authorId: number, before?: PostPosition) {
  const isBefore = before && sql`(${posts.publishedAt}, ${posts.id}) < (${before.publishedAt}, ${before.id})`;
  return tx
    .select({ post: eventColumns, publishedAt: posts.publishedAt })
    .from(posts)
    .where(and(eq(posts.authorId, authorId), isPublished(posts), isBefore))
    .orderBy(desc(posts.publishedAt), desc(posts.id));
}

function eventOf(
  type: EventType,
  post: Pick<typeof posts.$inferSelect, keyof typeof eventColumns>,
): PublicPostEvent {
  return { type, data: { ...post, id: postIds.format(post.id), authorId: userIds.format(post.authorId) } };
}
