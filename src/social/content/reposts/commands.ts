import { sql } from 'drizzle-orm';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import type { Actor } from '../../core/events/effects.ts';
import { REPOSTED } from '../../core/events/signals.ts';
import { users } from '../../core/tables/people.ts';
import { lockPublishedPost } from '../posts/locks.ts';
import { addReaction } from '../posts/reactions.ts';

export function repost(actor: Actor, postId: number): Promise<void> {
  const { db, id: userId } = actor;
  return inTransaction(db, async (tx) => {
    const { authorId } = await lockPublishedPost(tx, userId, postId);
    if ((await tx.$count(users, sql`${users.id} = ${authorId} and ${users.isPrivate}`)) > 0)
      throw fieldError('FORBIDDEN', 'The posts of a private profile cannot be reposted.');
    const isNew = await addReaction(tx, actor, 'REPOST', { postId, authorId });
    if (isNew) actor.signals.send(tx, REPOSTED, { postId, reposterId: userId });
  });
}
