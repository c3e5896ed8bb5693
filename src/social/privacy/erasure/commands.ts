import { eq } from 'drizzle-orm';
import { z } from 'zod';
import { inTransaction } from '../../../platform/database/transaction.ts';
import type { JobKind } from '../../../platform/jobs/kinds.ts';
import type { Actor } from '../../core/events/effects.ts';
import { newestPosition, postPosition, queueAuthorChange } from '../../core/events/post-events.ts';
import { lockMembers } from '../../core/lock-members.ts';
import { users } from '../../core/tables/people.ts';
import { type Accounts, confirmPassword } from '../../people/accounts/commands.ts';

const progress = z.object({
  memberId: z.int(),
  /** Set while `post.removed` events are still being sent: the position of the last post sent. */
  withdrawBefore: postPosition.optional(),
});

export const ERASE: JobKind<z.output<typeof progress>> = {
  name: 'accounts.erase',
  lane: 'atomic',
  payload: progress,
  isBulk: true,
};

/** Marks the member as deleted, which hides all their content at once. A job then erases it. */
export async function deleteAccount(accounts: Accounts, actor: Actor, password: string): Promise<void> {
  await confirmPassword(accounts, actor.id, password, 'password');
  await inTransaction(actor.db, async (tx) => {
    await lockMembers(tx, [actor.id], 'exclusive');
    const [member] = await tx
      .update(users)
      .set({ status: 'deleted', moderatorScopes: [] })
      .where(eq(users.id, actor.id))
      .returning();
    await accounts.sessions.revokeAll(tx, actor.id);
    await queueAuthorChange(tx, actor, actor.id);
    await actor.jobs.enqueue(tx, ERASE, {
      memberId: actor.id,
      withdrawBefore: member?.isPrivate ? undefined : await newestPosition(tx, actor.id),
    });
  });
}
