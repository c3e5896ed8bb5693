import { eq, getTableColumns, not, type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { messages } from '../../conversations/tables.ts';
import { NEWEST_FIRST, OLDEST_FIRST } from '../../core/paging/cursor.ts';
import { type Listable, nestedPages, pick, rootPages, tableList } from '../../core/paging/pages.ts';
import { comments, posts, type Status } from '../../core/tables/content.ts';
import { decisions, users } from '../../core/tables/people.ts';
import type { Seen } from '../../core/visibility/viewer.ts';
import { KINDS } from './subjects.ts';
import { cases, reports } from './tables.ts';

export const REASONS_SHOWN = 10;

// These queries skip the visibility rules. Only the `moderation` field, which checks scope, uses them.

type CaseRow = typeof cases.$inferSelect & {
  authorId: number;
  /** Null if the subject has been deleted. */
  text: string | null;
  reportedText: string | null;
  status: Status;
  reportReasons: string[];
};
export type Case = Seen<CaseRow>;
export type Report = Seen<typeof reports.$inferSelect>;
export type AuditEntry = Seen<typeof decisions.$inferSelect>;

const authorId = sql`coalesce(${cases.authorId}, ${posts.authorId}, ${comments.authorId})`.mapWith(Number);

/** Its post or comment was deleted, and no report holds a copy. */
export const isAbandoned = sql`(coalesce(${cases.postId}, ${cases.commentId}) is not null
  and (${cases.reportCount} = 0 or ${cases.authorId} is null)
  and not exists (select from ${posts} where ${posts.id} = ${cases.postId})
  and not exists (select from ${comments} where ${comments.id} = ${cases.commentId}))`;

function ofReports(column: PgColumn, order: 'asc' | 'desc', limit: number): SQL {
  return sql`(select ${column} from ${reports} where ${reports.caseId} = ${cases.id}
    order by ${reports.createdAt} ${sql.raw(`${order} limit ${limit}`)})`;
}

const caseList: Listable<CaseRow> = {
  kind: 'case',
  ordering: OLDEST_FIRST,
  select: (db, _, picks) =>
    db
      .select({
        row: {
          ...getTableColumns(cases),
          authorId,
          text: sql<
            string | null
          >`coalesce(${comments.body}, ${messages.body}, nullif(${KINDS.post.text}, ''), nullif(${KINDS.member.text}, ''))`,
          reportedText: sql<string | null>`${ofReports(reports.text, 'asc', 1)}`,
          status: sql<Status>`coalesce(${posts.status}, ${comments.status}, 'published')`,
          reportReasons: sql<string[]>`array${ofReports(reports.reason, 'desc', REASONS_SHOWN)}`,
        },
        list: pick.list,
        rank: pick.time,
      })
      .from(cases)
      .innerJoin(picks, eq(cases.id, pick.id))
      .leftJoin(posts, eq(posts.id, cases.postId))
      .leftJoin(comments, eq(comments.id, cases.commentId))
      .leftJoin(messages, eq(messages.id, cases.messageId))
      .leftJoin(users, eq(users.id, cases.profileId)),
};

export const openCases = rootPages(caseList, () => ({
  from: sql`${cases} left join ${posts} on ${posts.id} = ${cases.postId} left join ${comments} on ${comments.id} = ${cases.commentId}`,
  where: [
    not(isAbandoned),
    sql`exists (select from ${users} where ${users.id} = ${authorId} and ${users.status} <> 'deleted')`,
  ],
  rank: cases.openedAt,
  id: cases.id,
}));

const reportList = tableList('report', NEWEST_FIRST, reports, () => reports);

export const reportsInCase = reportsBy(reports.caseId);
export const reportsAgainst = reportsBy(reports.authorId);

function reportsBy(parent: PgColumn) {
  return nestedPages(reportList, 'bigint', (_, key) => ({
    from: reports,
    where: [eq(parent, key)],
    rank: reports.createdAt,
    id: reports.id,
  }));
}

const decisionList = tableList('decision', NEWEST_FIRST, decisions, () => decisions);

export const auditEntries = rootPages(decisionList, () => ({
  from: decisions,
  where: [],
  rank: decisions.decidedAt,
  id: decisions.id,
}));

export const decisionsOn = nestedPages(decisionList, 'bigint', (_, memberId) => ({
  from: decisions,
  where: [eq(decisions.memberId, memberId)],
  rank: decisions.decidedAt,
  id: decisions.id,
}));
