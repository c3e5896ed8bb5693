import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { NEWEST_FIRST } from '../../core/paging/cursor.ts';
import { tableList } from '../../core/paging/pages.ts';
import { type UserRow, users } from '../../core/tables/people.ts';
import { type KeyOfType, lookup } from '../../core/visibility/batched.ts';
import { isOwner, seesName, seesProfile, type ViewerId } from '../../core/visibility/rules.ts';
import type { Seen } from '../../core/visibility/viewer.ts';

export type User = Seen<UserRow>;

export const findUser = userLookup('bigint', users.id, seesProfile);

/** Takes the alias in lower case. */
export const findUserByAlias = userLookup('text', sql`lower(${users.alias})`, seesProfile);

// A viewer who sees a post or comment may see its author's profile. Checking again could fail a whole page if
// a block were added between the two statements.
const findAnyUser = userLookup('bigint', users.id);

/** The member whom a row names in `column`. It is for a row that the viewer may see. */
export function memberIn<Column extends string>(column: Column) {
  return async (row: Seen<Record<Column, number>>): Promise<User> => {
    const member = await findAnyUser(row.viewer, row[column]);
    if (!member) throw new Error(`Member ${row[column]} has content but no row.`);
    return member;
  };
}

export const authorOf = memberIn('authorId');

export const userList = tableList('user', NEWEST_FIRST, users, userColumns);

/** A value worked out in SQL for each member, fetched only when a query selects it. */
export function userDetail<Value>(detail: (viewerId: ViewerId, user: typeof users) => SQL<Value>) {
  const load = lookup('bigint', (select, viewerId) =>
    select({ value: detail(viewerId, users) }, users, users.id),
  );
  return async ({ viewer, id }: Seen<{ id: number }>) => (await load(viewer, id))?.value;
}

/** Null unless the rule holds. */
export function onlyIf<Value>(rule: SQL, value: SQLWrapper): SQL<Value | null> {
  return sql`case when ${rule} then ${value} end`;
}

function userLookup<KeyType extends keyof KeyOfType>(
  keyType: KeyType,
  key: SQLWrapper,
  rule?: typeof seesProfile,
) {
  return lookup(keyType, (select, viewerId) =>
    select(userColumns(viewerId), users, key).where(rule?.(viewerId, users)),
  );
}

export function userColumns(viewerId: ViewerId) {
  return {
    id: users.id,
    alias: users.alias,
    bio: users.bio,
    isPrivate: users.isPrivate,
    followerCount: users.followerCount,
    hasPhoto: users.hasPhoto,
    name: onlyIf<string>(seesName(viewerId, users), users.name),
    email: onlyIf<string>(isOwner(viewerId, users.id), users.email),
    isEmailVerified: onlyIf<boolean>(isOwner(viewerId, users.id), users.isEmailVerified),
  };
}
