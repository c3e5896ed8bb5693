import { eq } from 'drizzle-orm';
import { z } from 'zod';
import { parseInput, text } from '../../platform/graphql/input.ts';
import { acceptRequests } from '../follows/commands.ts';
import type { Member } from '../visibility/viewer.ts';
import { users } from './tables.ts';

export const nameText = text(0, 100);

const profileChanges = z.object({
  name: nameText.nullish(),
  bio: text(0, 500).nullish(),
  isPrivate: z.boolean('cannot be null').optional(),
});

export async function updateProfile({ db, id }: Member, input: unknown): Promise<void> {
  const changes = parseInput(profileChanges, input);
  if (Object.values(changes).every((value) => value === undefined)) return;
  await db.transaction(async (tx) => {
    await tx.update(users).set(changes).where(eq(users.id, id));
    // A public profile has no requests to answer.
    if (changes.isPrivate === false) await acceptRequests(tx, id);
  });
}
