import { getTableColumns, not, type SQL, sql } from 'drizzle-orm';
import { rowByRow } from '../../../platform/database/sql.ts';
import { notifications } from '../../core/events/tables.ts';
import { NEWEST_FIRST } from '../../core/paging/cursor.ts';
import { rootPages, tableList } from '../../core/paging/pages.ts';
import { lookup } from '../../core/visibility/batched.ts';
import {
  isOwner,
  seesActivityOf,
  seesCommentOf,
  seesPostOf,
  type ViewerId,
} from '../../core/visibility/rules.ts';
import type { Seen } from '../../core/visibility/viewer.ts';
import { userDetail } from '../../people/users/queries.ts';

/** This is enough for a badge, and keeps a popular member's count from reading every row. */
const MAX_UNREAD_COUNTED = 1000;

export type Notification = Seen<typeof notifications.$inferSelect>;

const notificationList = tableList('notification', NEWEST_FIRST, notifications, () => notifications);

export const ownNotifications = rootPages(notificationList, (viewerId) => ({
  from: notifications,
  where: [isShownTo(viewerId)],
  rank: notifications.createdAt,
  id: notifications.id,
}));

export const findNotification = lookup('bigint', (select, viewerId) =>
  select(getTableColumns(notifications), notifications, notifications.id).where(isShownTo(viewerId)),
);

export const unreadCountOf = userDetail(
  (viewerId) => sql<number>`(select count(*)::int from (select from ${notifications}
    where ${isShownTo(viewerId)} and ${not(notifications.isRead)} limit ${sql.raw(String(MAX_UNREAD_COUNTED))}) unread)`,
);

/** A notification with no actor, such as a moderation decision, is shown even if its post is hidden. */
function isShownTo(viewerId: ViewerId): SQL {
  const { recipientId, actorId, postId, commentId } = notifications;
  const seesAll = rowByRow(sql`${seesActivityOf(viewerId, actorId)}
    and (${postId} is null or ${seesPostOf(viewerId, postId)})
    and (${commentId} is null or ${seesCommentOf(viewerId, commentId)})`);
  return sql`(${isOwner(viewerId, recipientId)} and (${actorId} is null or ${seesAll}))`;
}
