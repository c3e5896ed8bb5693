import { and, eq, ne } from 'drizzle-orm';
import { z } from 'zod';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { parseInput, text } from '../../../platform/graphql/input.ts';
import type { Actor } from '../../core/events/effects.ts';
import { queueProfileEvents } from '../../core/events/post-events.ts';
import { lockMembers } from '../../core/lock-members.ts';
import { users } from '../../core/tables/people.ts';
import { acceptRequests } from '../follows/commands.ts';
import { findUser } from '../users/queries.ts';
import { screenProfile } from './screening.ts';

export const nameText = text(0, 100);

const profileChanges = z.object({
  name: nameText.nullish(),
  bio: text(0, 500).nullish(),
  isPrivate: z.boolean('cannot be null').optional(),
});

export async function updateProfile(actor: Actor, input: unknown): Promise<void> {
  const changes = parseInput(profileChanges, input);
  if (Object.values(changes).every((value) => value === undefined)) return;
  // A form sends every field. Text that is already there is not screened again.
  const before = await findUser(actor, actor.id);
  const changed = (field: 'name' | 'bio') => (changes[field] === before?.[field] ? null : changes[field]);
  const doubt = await screenProfile(actor.screener, { name: changed('name'), bio: changed('bio') });
  await inTransaction(actor.db, async (tx) => {
    const { isPrivate } = changes;
    if (isPrivate !== undefined) {
      await lockMembers(tx, [actor.id], 'exclusive');
      if ((await tx.$count(users, and(eq(users.id, actor.id), ne(users.isPrivate, isPrivate)))) > 0)
        await queueProfileEvents(tx, actor, actor.id, !isPrivate);
    }
    await tx.update(users).set(changes).where(eq(users.id, actor.id));
    if (doubt) await actor.queueProfile(tx, actor.id, doubt.score);
    // A public profile needs no approval, so all waiting requests are accepted.
    if (isPrivate === false) await acceptRequests(tx, actor);
  });
}
