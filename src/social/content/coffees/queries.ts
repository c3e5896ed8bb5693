import { eq, getTableColumns, sql } from 'drizzle-orm';
import { z } from 'zod';
import { text } from '../../../platform/graphql/input.ts';
import { coffeeIds } from '../../core/ids.ts';
import type { Ordering } from '../../core/paging/cursor.ts';
import {
  type Listable,
  nestedPages,
  type PageArguments,
  pick,
  rootPages,
  selectPicked,
} from '../../core/paging/pages.ts';
import { coffees, posts } from '../../core/tables/content.ts';
import { lookup } from '../../core/visibility/batches.ts';
import type { Seen, Viewer } from '../../core/visibility/viewer.ts';
import { wordsOf } from '../../core/words.ts';
import { postList, postListing } from '../posts/queries.ts';

type CoffeeRow = typeof coffees.$inferSelect;
export type Coffee = Seen<CoffeeRow>;

export const findCoffee = lookup('text', (select) => select(getTableColumns(coffees), coffees, coffees.id));

const BY_COFFEE_NAME: Ordering = {
  direction: 'asc',
  position: z.tuple([text(0, 4000), z.string().refine((id) => coffeeIds.read(id))]),
  toColumnValue: String,
};

const coffeeList: Listable<CoffeeRow> = {
  kind: 'coffee',
  ordering: BY_COFFEE_NAME,
  select: selectPicked(coffees, () => coffees, pick.name),
};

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
