import { eq, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { notFound } from '../../core/errors.ts';
import { posts } from '../../core/tables/content.ts';
import { seesPost } from '../../core/visibility/rules.ts';

/** Likes and comments take `key share`, which only keeps the post from being deleted under them. */
type Lock = 'key share' | 'no key update' | 'update';

/** Undefined if there is no such post. */
export async function lockPost(tx: Database, memberId: number, postId: number, lock: Lock = 'key share') {
  const [post] = await tx
    .select({
      authorId: posts.authorId,
      status: posts.status,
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

async function lockVisiblePost(tx: Database, memberId: number, postId: number, lock?: Lock) {
  const post = await lockPost(tx, memberId, postId, lock);
  if (!post?.isVisible) throw notFound('post');
  return post;
}

export async function lockOwnPost(
  tx: Database,
  memberId: number,
  postId: number,
  lock: Lock = 'no key update',
) {
  const post = await lockVisiblePost(tx, memberId, postId, lock);
  if (post.authorId !== memberId)
    throw fieldError('FORBIDDEN', 'Only its author may change or delete a post.');
  return post;
}

/** Only a published post can be liked or commented on. */
export async function lockPublishedPost(tx: Database, memberId: number, postId: number) {
  const post = await lockVisiblePost(tx, memberId, postId);
  if (post.status !== 'published') throw fieldError('CONFLICT', 'The post is not published.');
  return post;
}
