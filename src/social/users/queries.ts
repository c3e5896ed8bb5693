import { and, eq, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import type { Select } from '../../platform/database/prepared.ts';
import { NEWEST_FIRST } from '../paging/cursor.ts';
import { type Listable, pick } from '../paging/pages.ts';
import { isOwner, seesCard, seesName, type ViewerId } from '../visibility/rules.ts';
import { lookup, type Seen } from '../visibility/viewer.ts';
import { users } from './tables.ts';

export interface UserRow {
  readonly id: number;
  readonly alias: string;
  readonly bio: string | null;
  readonly isPrivate: boolean;
  readonly followerCount: number;
  readonly hasPhoto: boolean;
  readonly name: string | null;
  readonly email: string | null;
}

export type User = Seen<UserRow>;

export const findUser = lookup(
  (db, viewerId, isWanted) => selectUsers(db, viewerId, isWanted(users.id), seesCard(viewerId, users)),
  (user) => user.id,
);

/** Takes the alias in lower case. */
export const findUserByAlias = lookup(
  (db, viewerId, isWanted) =>
    selectUsers(db, viewerId, isWanted(sql`lower(${users.alias})`), seesCard(viewerId, users)),
  (user) => user.alias.toLowerCase(),
);

// Seeing a post or comment implies seeing its author's card. Asking again could fail a whole page when a
// block lands between two statements.
const findAnyUser = lookup(
  (db, viewerId, isWanted) => selectUsers(db, viewerId, isWanted(users.id)),
  (user) => user.id,
);

export async function authorOf({ viewer, authorId }: Seen<{ authorId: number }>): Promise<User> {
  const author = await findAnyUser(viewer, authorId);
  if (!author) throw new Error(`Member ${authorId} has content but no row.`);
  return author;
}

export const userList: Listable<UserRow> = {
  kind: 'user',
  ordering: NEWEST_FIRST,
  select: (db, viewerId, picks) =>
    db
      .select({ row: userColumns(viewerId), list: pick.list, rank: pick.time })
      .from(users)
      .innerJoin(picks, eq(users.id, pick.id)),
};

/** A value worked out in SQL for each member, fetched only when a query selects it. */
export function userDetail<Value>(detail: (viewerId: ViewerId, user: typeof users) => SQL<Value>) {
  const load = lookup(
    (db, viewerId, isWanted) =>
      // Drizzle drops the table's name from a column written directly in the select list of one table.
      db
        .select({ id: users.id, value: sql<Value>`${detail(viewerId, users)}` })
        .from(users)
        .where(isWanted(users.id)),
    (row) => row.id,
  );
  return async ({ viewer, id }: Seen<{ id: number }>) => (await load(viewer, id))?.value;
}

/** Null unless the rule holds. */
export function onlyIf<Value>(rule: SQL, value: SQLWrapper): SQL<Value | null> {
  return sql`case when ${rule} then ${value} end`;
}

function selectUsers(db: Database, viewerId: ViewerId, ...conditions: SQL[]): Select<UserRow> {
  return db
    .select(userColumns(viewerId))
    .from(users)
    .where(and(...conditions));
}

function userColumns(viewerId: ViewerId) {
  return {
    id: users.id,
    alias: users.alias,
    bio: users.bio,
    isPrivate: users.isPrivate,
    followerCount: users.followerCount,
    hasPhoto: users.hasPhoto,
    name: onlyIf<string>(seesName(viewerId, users), users.name),
    email: onlyIf<string>(isOwner(viewerId, users.id), users.email),
  };
}
