import { and, eq, ne, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { fieldError } from '../../../platform/graphql/errors.ts';
import { users } from '../../core/tables/people.ts';
import type { Member } from '../../core/visibility/viewer.ts';
import { userDetail } from '../../people/users/queries.ts';

export type Scope = 'read' | 'write';

const scopesOf = userDetail((_, user) => sql<string[]>`${user.moderatorScopes}`);

/** Scopes are read on every request, so that a dismissal takes effect at once. */
export async function assertModerator(member: Member, scope: Scope): Promise<void> {
  if ((await scopesOf({ viewer: member, id: member.id }))?.includes(scope)) return;
  throw fieldError('FORBIDDEN', `This needs a moderator with the ${scope} scope.`);
}

/** False if there is no such member. */
export async function setScopes(db: Database, alias: string, moderatorScopes: Scope[]): Promise<boolean> {
  const isThem = and(eq(sql`lower(${users.alias})`, alias.toLowerCase()), ne(users.status, 'deleted'));
  return (
    (await db.update(users).set({ moderatorScopes }).where(isThem).returning({ id: users.id })).length > 0
  );
}

export function listModerators(db: Database) {
  return db
    .select({ alias: users.alias, scopes: users.moderatorScopes })
    .from(users)
    .where(sql`${users.moderatorScopes} <> '{}'`)
    .orderBy(users.id);
}
