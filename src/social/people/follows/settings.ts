import { and, eq, getTableColumns, sql } from 'drizzle-orm';
import { z } from 'zod';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { parseInput } from '../../../platform/graphql/input.ts';
import { notFound } from '../../core/errors.ts';
import { follows } from '../../core/tables/people.ts';
import { lookup } from '../../core/visibility/batched.ts';
import { isOwner } from '../../core/visibility/rules.ts';
import { type Member, type Seen, seenBy } from '../../core/visibility/viewer.ts';
import { isFollow } from './commands.ts';

const setting = z.boolean('cannot be null').optional();
const settingsInput = z.object({
  muted: setting,
  notifyOfPosts: setting,
  showReposts: setting,
  version: z.int(),
});

export type Follow = Seen<typeof follows.$inferSelect>;

export const findOwnFollow = lookup('bigint', (select, viewerId) =>
  select(getTableColumns(follows), follows, follows.followeeId).where(isOwner(viewerId, follows.followerId)),
);

export async function updateFollow(member: Member, followeeId: number, input: unknown): Promise<Follow> {
  const { version, ...changes } = parseInput(settingsInput, input);
  const [updated] = await member.db
    .update(follows)
    .set({ ...changes, version: sql`${follows.version} + 1` })
    .where(and(isFollow(member.id, followeeId), eq(follows.version, version)))
    .returning();
  if (updated) return seenBy(member, updated);
  const current = await findOwnFollow(member, followeeId);
  if (!current) throw notFound('follow');
  throw fieldError(
    'CONFLICT',
    `The follow is now at version ${current.version}. Read it again, and retry.`,
    'version',
  );
}
