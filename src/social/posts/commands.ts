import { eq, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { currentInstant, onlyRow } from '../../platform/database/sql.ts';
import { inTransaction } from '../../platform/database/transaction.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput, text } from '../../platform/graphql/input.ts';
import { coffees } from '../coffees/tables.ts';
import type { Actor } from '../graph/actor.ts';
import { notFound } from '../graph/errors.ts';
import { coffeeIds } from '../graph/ids.ts';
import { bodyText } from '../graph/input.ts';
import { indexHashtags, reindexHashtags } from '../hashtags/commands.ts';
import { searchVectorOf } from '../search/words.ts';
import { announcePost } from '../timeline/events.ts';
import { seesPost } from '../visibility/rules.ts';
import type { Member } from '../visibility/viewer.ts';
import { brewMethod, posts } from './tables.ts';

const SCORE_RANGE = 'must be from 0 to 100';

const newPost = z.object({
  body: bodyText,
  variety: text(0, 100).nullish(),
  origin: text(0, 100).nullish(),
  brewMethod: z.enum(brewMethod.enumValues).nullish(),
  score: z.int().min(0, SCORE_RANGE).max(100, SCORE_RANGE).nullish(),
  coffeeId: z.string().nullish(),
});
const postChanges = newPost.partial();

const taggedColumns = { id: posts.id, body: posts.body, publishedAt: posts.publishedAt };

export async function createPost(actor: Actor, input: unknown): Promise<number> {
  const { db, id: authorId } = actor;
  const tasting = parseInput(newPost, input);
  await assertCoffeeExists(db, tasting.coffeeId);
  return inTransaction(db, async (tx) => {
    const post = onlyRow(
      await tx
        .insert(posts)
        .values({ ...tasting, authorId, delivery: 'pending', search: searchVectorOf(tasting) })
        .returning(taggedColumns),
    );
    await indexHashtags(tx, [post]);
    await announcePost(tx, actor, { postId: post.id, authorId });
    return post.id;
  });
}

export async function updatePost(member: Member, postId: number, input: unknown): Promise<void> {
  const changes = parseInput(postChanges, input);
  await assertCoffeeExists(member.db, changes.coffeeId);
  await member.db.transaction(async (tx) => {
    const before = await lockOwnPost(tx, member.id, postId);
    if (Object.keys(changes).length === 0) return;
    const search = searchVectorOf({ ...before, ...changes });
    const post = onlyRow(
      await tx
        .update(posts)
        .set({ ...changes, search, editedAt: currentInstant })
        .where(eq(posts.id, postId))
        .returning(taggedColumns),
    );
    if (post.body !== before.body) await reindexHashtags(tx, post);
  });
}

export async function deletePost(member: Member, postId: number): Promise<void> {
  await member.db.transaction(async (tx) => {
    await lockOwnPost(tx, member.id, postId, 'update');
    await tx.delete(posts).where(eq(posts.id, postId));
  });
}

/** Likes and comments take `key share`, which only keeps the post from being deleted under them. */
type Lock = 'key share' | 'no key update' | 'update';

/** Undefined if there is no such post. */
export async function lockPost(tx: Database, memberId: number, postId: number, lock: Lock = 'key share') {
  const [post] = await tx
    .select({
      authorId: posts.authorId,
      body: posts.body,
      variety: posts.variety,
      origin: posts.origin,
      isVisible: sql<boolean>`${seesPost(memberId, posts)}`,
    })
    .from(posts)
    .where(eq(posts.id, postId))
    .for(lock);
  return post;
}

export async function lockVisiblePost(tx: Database, memberId: number, postId: number, lock?: Lock) {
  const post = await lockPost(tx, memberId, postId, lock);
  if (!post?.isVisible) throw notFound('post');
  return post;
}

async function lockOwnPost(tx: Database, memberId: number, postId: number, lock: Lock = 'no key update') {
  const post = await lockVisiblePost(tx, memberId, postId, lock);
  if (post.authorId !== memberId)
    throw fieldError('FORBIDDEN', 'Only its author may change or delete a post.');
  return post;
}

async function assertCoffeeExists(db: Database, coffeeId: string | null | undefined): Promise<void> {
  if (coffeeId == null) return;
  if ((await db.$count(coffees, eq(coffees.id, coffeeIds.parse(coffeeId, 'coffeeId')))) === 0) {
    throw fieldError('NOT_FOUND', 'There is no such coffee.', 'coffeeId');
  }
}
