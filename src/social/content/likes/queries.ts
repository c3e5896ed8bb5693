import { eq } from 'drizzle-orm';
import { nestedPages } from '../../core/paging/pages.ts';
import { likes } from '../../core/tables/content.ts';
import { seesPostOf, seesProfileOf } from '../../core/visibility/rules.ts';
import { userList } from '../../people/users/queries.ts';

export const likersOf = nestedPages(userList, 'bigint', (viewerId, postId) => ({
  from: likes,
  where: [eq(likes.postId, postId), seesPostOf(viewerId, postId), seesProfileOf(viewerId, likes.userId)],
  rank: likes.createdAt,
  id: likes.userId,
}));
