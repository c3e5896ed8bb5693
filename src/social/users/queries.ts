import { and, eq, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { isAnyOf } from '../../platform/database/sql.ts';
import { NEWEST_FIRST } from '../paging/cursor.ts';
import { type Listable, pick } from '../paging/pages.ts';
import { isOwner, seesCard, seesName, type ViewerId } from '../visibility/rules.ts';
import { batched, lookup, type Seen, type Viewer } from '../visibility/viewer.ts';
import { users } from './tables.ts';

export interface UserRow {
  readonly id: number;
  readonly alias: string;
  readonly bio: string | null;
  readonly isPrivate: boolean;
  readonly followerCount: number;
  readonly name: string | null;
  readonly email: string | null;
}

export type User = Seen<UserRow>;

export const findUser = lookup(
  (viewer, ids: readonly number[]) => selectUsers(viewer, isAnyOf(users.id, ids), seesCard(viewer.id, users)),
  (user) => user.id,
);

/** Takes the alias in lower case. */
export const findUserByAlias = lookup(
  (viewer, aliases: readonly string[]) =>
    selectUsers(viewer, isAnyOf(sql`lower(${users.alias})`, aliases), seesCard(viewer.id, users)),
  (user) => user.alias.toLowerCase(),
);

// Seeing a post or comment implies seeing its author's card. Asking again could fail a whole page when a
// block lands between two statements.
const findAnyUser = lookup(
  (viewer, ids: readonly number[]) => selectUsers(viewer, isAnyOf(users.id, ids)),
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
  select: (viewer, picks, order) =>
    viewer.db
      .select({ row: userColumns(viewer.id), list: pick.list, rank: pick.time })
      .from(users)
      .innerJoin(picks, eq(users.id, pick.id))
      .orderBy(order),
};

/** A value worked out in SQL for each member, fetched only when a query selects it. */
export function userDetail<Value>(detail: (viewerId: ViewerId, user: typeof users) => SQL<Value>) {
  const load = batched<number, Value | undefined>(async (viewer, ids) => {
    const rows = await viewer.db
      // Drizzle drops the table's name from a column written directly in the select list of one table.
      .select({ id: users.id, value: sql<Value>`${detail(viewer.id, users)}` })
      .from(users)
      .where(isAnyOf(users.id, ids));
    const values = new Map(rows.map(({ id, value }) => [id, value]));
    return (id) => values.get(id);
  });
  return ({ viewer, id }: User) => load(viewer, id);
}

/** Null unless the rule holds. */
export function onlyIf<Value>(rule: SQL, value: SQLWrapper): SQL<Value | null> {
  return sql`case when ${rule} then ${value} end`;
}

function selectUsers(viewer: Viewer, ...conditions: SQL[]): Promise<UserRow[]> {
  return viewer.db
    .select(userColumns(viewer.id))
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
    name: onlyIf<string>(seesName(viewerId, users), users.name),
    email: onlyIf<string>(isOwner(viewerId, users.id), users.email),
  };
}
