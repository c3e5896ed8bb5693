import { and, eq, ne, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { NEWEST_FIRST } from '../../core/paging/cursor.ts';
import { nestedPages, pick, tableList } from '../../core/paging/pages.ts';
import { comments, posts, type Status } from '../../core/tables/content.ts';
import { users } from '../../core/tables/people.ts';
import { type KeyOfType, lookup } from '../../core/visibility/batched.ts';
import { isPublished, seesPostOf } from '../../core/visibility/rules.ts';
import type { Seen } from '../../core/visibility/viewer.ts';
import { type ContentSubject, KINDS } from './subjects.ts';

// These ignore suspensions and blocks. Only the `moderation` field, which checks scope, uses them.

export type MemberHistory = Seen<Pick<typeof users.$inferSelect, 'id' | 'status' | 'createdAt'>>;
export type PastContent = ContentSubject & { text: string; status: Status; writtenAt: Date };

export const findHistory = historyLookup('bigint', users.id);

/** Takes the alias in lower case. */
export const findHistoryByAlias = historyLookup('text', sql`lower(${users.alias})`);

export const pastPosts = pastContent('post', posts.publishedAt, hasPublicProfile(posts.authorId));
export const pastComments = pastContent(
  'comment',
  comments.createdAt,
  seesPostOf(null, comments.postId, (_, post) => hasPublicProfile(post.authorId)),
);

function historyLookup<KeyType extends keyof KeyOfType>(keyType: KeyType, key: SQLWrapper) {
  return lookup(keyType, (select) =>
    select({ id: users.id, status: users.status, createdAt: users.createdAt }, users, key).where(
      ne(users.status, 'deleted'),
    ),
  );
}

/** What was published in public, or was queued or rejected. What only followers may read stays private. */
function pastContent(kind: ContentSubject['kind'], writtenAt: SQLWrapper, isPublic: SQL) {
  const { table, text } = KINDS[kind];
  const row = {
    kind: sql<typeof kind>`${kind}::text`,
    id: table.id,
    text,
    status: table.status,
    writtenAt: pick.time,
  };
  const list = tableList(`past-${kind}`, NEWEST_FIRST, table, () => row);
  return nestedPages(list, 'bigint', (_, authorId) => ({
    from: table,
    where: [
      eq(table.authorId, authorId),
      sql`(${table.status} in ('queued', 'rejected') or ${and(isPublished(table), isPublic)})`,
    ],
    rank: writtenAt,
    id: table.id,
  }));
}

function hasPublicProfile(userId: SQLWrapper): SQL {
  return sql`exists (select from ${users} where ${users.id} = ${userId} and not ${users.isPrivate})`;
}
