import { eq, sql } from 'drizzle-orm';
import { BY_COFFEE_NAME } from '../paging/cursor.ts';
import { type Listable, nestedPages, type PageArguments, pick, rootPages } from '../paging/pages.ts';
import { postList, postListing } from '../posts/queries.ts';
import { posts } from '../posts/tables.ts';
import { wordsOf } from '../search/words.ts';
import { lookup, type Seen, type Viewer } from '../visibility/viewer.ts';
import { coffees } from './tables.ts';

type CoffeeRow = typeof coffees.$inferSelect;
export type Coffee = Seen<CoffeeRow>;

export const findCoffee = lookup(
  (db, _, isWanted) => db.select().from(coffees).where(isWanted(coffees.id)),
  (coffee) => coffee.id,
);

const coffeeList: Listable<CoffeeRow> = {
  kind: 'coffee',
  ordering: BY_COFFEE_NAME,
  select: (db, _, picks) =>
    db
      .select({ row: coffees, list: pick.list, rank: pick.name })
      .from(coffees)
      .innerJoin(picks, eq(coffees.id, pick.id)),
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
