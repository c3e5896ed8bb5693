import { eq, getTableColumns, sql } from 'drizzle-orm';
import { z } from 'zod';
import { text } from '../../../platform/graphql/input.ts';
import { coffeeIds } from '../../core/ids.ts';
import { byName } from '../../core/paging/cursor.ts';
import { nestedPages, type PageArguments, rootPages, tableList } from '../../core/paging/pages.ts';
import { coffees, posts } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batched.ts';
import type { Seen, Viewer } from '../../core/visibility/viewer.ts';
import { wordsOf } from '../../core/words.ts';
import { postList, postListing } from '../posts/queries.ts';

const { sortName: _, searchWords: __, ...coffeeColumns } = getTableColumns(coffees);

export type Coffee = Seen<Pick<typeof coffees.$inferSelect, keyof typeof coffeeColumns>>;

export const findCoffee = lookup('text', (select) => select(coffeeColumns, coffees, coffees.id));

const idText = z.string().refine((id) => coffeeIds.read(id));
const coffeeList = tableList('coffee', byName(text(0, 4000), idText), coffees, () => coffeeColumns);

const coffeesLike = rootPages(coffeeList, () => ({
  from: coffees,
  where: [sql`${coffees.searchWords} like all (${sql.placeholder('patterns')}::text[])`],
  rank: coffees.sortName,
  id: coffees.id,
}));

/** Matches parts of words, for a picker that searches as the member types. */
export function coffeesMatching(viewer: Viewer, text: string, page: PageArguments) {
  // A word is letters and digits, so it holds none of LIKE's wildcards.
  return coffeesLike(viewer, page, { patterns: wordsOf(text).map((word) => `%${word}%`) });
}

export const postsAbout = nestedPages(postList, 'text', (viewerId, coffeeId) =>
  postListing(viewerId, eq(posts.coffeeId, coffeeId)),
);
