import { sql } from 'drizzle-orm';
import { z } from 'zod';
import { byName } from '../../core/paging/cursor.ts';
import { type Listing, listingOf, type Slicer } from '../../core/paging/listing.ts';
import { type PageArguments, rootPages, tableList } from '../../core/paging/pages.ts';
import { nameWords, sortedAlias, users } from '../../core/tables/people.ts';
import { seesName, seesProfile, type ViewerId } from '../../core/visibility/rules.ts';
import type { Viewer } from '../../core/visibility/viewer.ts';
import { fold, foldInSql } from '../../core/words.ts';
import { userColumns } from './queries.ts';

/** A shorter word must match a whole word of the name, because too many names start with it. */
const MIN_PREFIX_LENGTH = 3;

const BY_ALIAS = byName(z.string().regex(/^~?\w+$/), z.int().min(0));
const foundUsers = tableList('user-search', BY_ALIAS, users, userColumns);

const usersMatching = rootPages(foundUsers, searchListing);

export function searchUsers(viewer: Viewer, text: string, page: PageArguments) {
  const words = text.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [];
  return usersMatching(viewer, page, {
    // Null matches nobody.
    prefix: fold(text).trim().replace(/^@/, '').replace(/\s+/g, '_') || null,
    words: words.map((word) => (word.length < MIN_PREFIX_LENGTH ? word : `${word}:*`)).join(' & ') || null,
  });
}

/** Lists matches by alias, and then matches by name. "~" sorts after every character of an alias. */
function searchListing(viewerId: ViewerId, { rowsOf, limit }: Slicer): Listing {
  const [alias, prefix] = [sortedAlias(users.alias), sql`${sql.placeholder('prefix')}::text`];
  const aliasMatches = sql`(${alias} >= ${prefix} and ${alias} < ${prefix} || '~')`;
  const words = sql`(select to_tsquery('simple', ${foldInSql(sql.placeholder('words'))}))`;
  const byAlias = rowsOf({
    from: users,
    where: [aliasMatches, seesProfile(viewerId, users)],
    rank: alias,
    id: users.id,
  });
  // A name that the viewer may not read must not find its member.
  const byWords = rowsOf({
    from: sql`(select id, alias, is_private, standing from ${users} where ${nameWords(users.name)} @@ ${words} offset 0) users`,
    where: [sql`not ${aliasMatches}`, seesName(viewerId, users)],
    rank: sql`('~' || ${alias})`,
    id: users.id,
  });
  return listingOf(sql`with by_alias as materialized (${byAlias})
    table by_alias union all select * from (${byWords}) by_name where (select count(*) from by_alias) < ${limit}`);
}
