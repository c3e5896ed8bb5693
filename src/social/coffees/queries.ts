import { eq, like } from 'drizzle-orm';
import { isAnyOf } from '../../platform/database/sql.ts';
import { BY_COFFEE_NAME } from '../paging/cursor.ts';
import { type Listable, nestedPages, type PageArguments, pick, rootPage } from '../paging/pages.ts';
import { postList, postListing } from '../posts/queries.ts';
import { posts } from '../posts/tables.ts';
import { wordsOf } from '../search/words.ts';
import { lookup, type Seen, type Viewer } from '../visibility/viewer.ts';
import { coffees } from './tables.ts';

type CoffeeRow = typeof coffees.$inferSelect;
export type Coffee = Seen<CoffeeRow>;

export const findCoffee = lookup(
  (viewer, ids: readonly string[]): Promise<CoffeeRow[]> =>
    viewer.db.select().from(coffees).where(isAnyOf(coffees.id, ids)),
  (coffee) => coffee.id,
);

const coffeeList: Listable<CoffeeRow> = {
  kind: 'coffee',
  ordering: BY_COFFEE_NAME,
  select: (viewer, picks, order) =>
    viewer.db
      .select({ row: coffees, list: pick.list, rank: pick.name })
      .from(coffees)
      .innerJoin(picks, eq(coffees.id, pick.id))
      .orderBy(order),
};

/** Matches parts of words, for a picker that searches as the member types. */
export function coffeesMatching(viewer: Viewer, text: string, page: PageArguments) {
  // A word is letters and digits, so it holds none of LIKE's wildcards.
  const where = wordsOf(text).map((word) => like(coffees.searchWords, `%${word}%`));
  return rootPage(coffeeList, viewer, { from: coffees, where, rank: coffees.sortName, id: coffees.id }, page);
}

export const postsAbout = nestedPages(postList, 'text', (viewer, coffeeId) =>
  postListing(viewer, eq(posts.coffeeId, coffeeId)),
);
