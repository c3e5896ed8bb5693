import { eq, sql } from 'drizzle-orm';
import { nestedPages, tableList } from '../../core/paging/pages.ts';
import { blocks, users } from '../../core/tables/people.ts';
import { hasBlocked, isActive, isOwner, seesProfile } from '../../core/visibility/rules.ts';
import { onlyIf, userColumns, userDetail, userList } from '../users/queries.ts';

/** A member who blocks back stays listed, so that they can be unblocked, but loses their bio and photo. */
const blockedList = tableList(userList.kind, userList.ordering, users, (viewerId) => {
  const isSeen = seesProfile(viewerId, users);
  return {
    ...userColumns(viewerId),
    bio: onlyIf<string>(isSeen, users.bio),
    hasPhoto: sql<boolean>`${users.hasPhoto} and ${isSeen}`,
  };
});

export const blockedBy = nestedPages(blockedList, 'bigint', (viewerId, blockerId) => ({
  from: blocks,
  where: [eq(blocks.blockerId, blockerId), isOwner(viewerId, blockerId), isActive(blocks.blockedId)],
  rank: blocks.createdAt,
  id: blocks.blockedId,
}));

export const viewerHasBlocked = userDetail(
  (viewerId, user) => sql<boolean>`${hasBlocked(viewerId, user.id)}`,
);
