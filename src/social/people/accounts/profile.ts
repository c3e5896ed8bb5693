import { and, eq, ne } from 'drizzle-orm';
import { z } from 'zod';
import { inTransaction } from '../../../platform/database/transaction.ts';
import { badInput } from '../../../platform/graphql/errors.ts';
import { parseInput, text } from '../../../platform/graphql/input.ts';
import type { Actor, Screener } from '../../core/events/effects.ts';
import { queueProfileEvents } from '../../core/events/post-events.ts';
import { lockMembers } from '../../core/lock-members.ts';
import { users } from '../../core/tables/people.ts';
import { acceptRequests } from '../follows/commands.ts';
import { findUser } from '../users/queries.ts';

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

const FIELDS = ['alias', 'name', 'bio'] as const;

/**
 * Throws if a field is rejected. Resolves with the worst score if a moderator should look at the profile.
 * It may wait for the classifier, so call it outside a transaction.
 */
export async function screenProfile(
  screener: Screener,
  profile: Partial<Record<(typeof FIELDS)[number], string | null>>,
): Promise<{ score: number | null } | undefined> {
  const scores = await Promise.all(
    FIELDS.map(async (field) => {
      const text = profile[field];
      if (!text) return [];
      const byRules = Math.max(
        screener.scoreByRules(text),
        field === 'alias' ? screener.scoreByRules(splitAlias(text)) : 0,
      );
      assertNotRejected(screener, field, byRules);
      const byClassifier = await screener.classify({ text, readImage: async () => undefined });
      assertNotRejected(screener, field, byClassifier);
      return [byRules, byClassifier];
    }),
  );
  const doubtful = scores.flat().filter((score) => screener.verdictOn(score) === 'queued');
  if (doubtful.length === 0) return undefined;
  const known = doubtful.filter((score) => score !== null);
  return { score: known.length > 0 ? Math.max(...known) : null };
}

function assertNotRejected(screener: Screener, field: string, score: number | null): void {
  if (screener.verdictOn(score) === 'rejected') throw badInput(field, 'breaks the rules of this community');
}

/** An alias has no spaces, so `FreeMoney77` is also read as `Free Money 77`. */
function splitAlias(alias: string): string {
  return alias.replace(/(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)/g, ' ');
}
