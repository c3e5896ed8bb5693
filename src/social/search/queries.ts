import { sql } from 'drizzle-orm';
import { type PageArguments, rootPages } from '../paging/pages.ts';
import { postList, postListing } from '../posts/queries.ts';
import { posts } from '../posts/tables.ts';
import type { Viewer } from '../visibility/viewer.ts';
import { wordsOf } from './words.ts';

const postsWithWords = rootPages(
  postList,
  (viewerId) =>
    postListing(viewerId, sql`${posts.search} @@ plainto_tsquery('simple', ${sql.placeholder('words')})`),
  // A rare word is best found by the index of words, and a common one by reading the newest posts.
  { isPlannedEachTime: true },
);

export function searchPosts(viewer: Viewer, text: string, page: PageArguments) {
  return postsWithWords(viewer, page, { words: wordsOf(text).join(' ') });
}
