import { gt, sql } from 'drizzle-orm';
import { fieldError } from '../../platform/graphql/errors.ts';
import { follows } from '../follows/tables.ts';
import { type PageArguments, sliceOf } from '../paging/pages.ts';
import { postList, postsWhere } from '../posts/queries.ts';
import { posts } from '../posts/tables.ts';
import type { Member } from '../visibility/viewer.ts';

const WINDOW_MS = 30 * 24 * 60 * 60 * 1000;

/** Merged as it is read, from the member's own posts and those of everyone they follow. */
export function timelineOf(member: Member, page: PageArguments) {
  const windowStart = new Date(Date.now() - WINDOW_MS);
  const { after } = sliceOf(postList, page);
  if (after && new Date(after[0]) < windowStart) {
    throw fieldError(
      'CURSOR_EXPIRED',
      'The cursor is more than 30 days old. Start again without "after".',
      'after',
    );
  }
  const authors = sql`select ${follows.followeeId} from ${follows}
    where ${follows.followerId} = ${member.id} and ${follows.accepted}
    union all select ${member.id}::bigint`;
  return postsWhere(member, page, sql`${posts.authorId} in (${authors})`, gt(posts.publishedAt, windowStart));
}
