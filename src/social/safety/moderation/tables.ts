import { index, integer, pgTable, real, text, unique } from 'drizzle-orm/pg-core';
import { currentInstant, instant, reference, serialId } from '../../../platform/database/sql.ts';
import { userReference, users } from '../../core/tables/people.ts';

/** One of the four ids is set. They are not foreign keys, so that deleting content does not erase its reports. */
const subjectColumns = () => ({
  postId: reference('post_id'),
  commentId: reference('comment_id'),
  messageId: reference('message_id'),
  profileId: reference('profile_id'),
  /** Null if the first release wrote the row. */
  authorId: reference('author_id').references(() => users.id, { onDelete: 'cascade' }),
});

/** The moderators' queue. A decision deletes its case. */
export const cases = pgTable(
  'moderation_cases',
  {
    id: serialId(),
    ...subjectColumns(),
    /** Null if the classifier could not be reached, or if members' reports opened the case. */
    score: real('score'),
    appeal: text('appeal'),
    reportCount: integer('report_count').notNull().default(0),
    openedAt: instant('opened_at').notNull().default(currentInstant),
  },
  (table) => [
    unique().on(table.postId),
    unique().on(table.commentId),
    unique().on(table.messageId),
    unique().on(table.profileId),
    index('moderation_cases_by_age').on(table.openedAt, table.id),
    index('moderation_cases_by_author').on(table.authorId),
  ],
);

/** A report stays after its case is decided, as part of the author's history. */
export const reports = pgTable(
  'reports',
  {
    id: serialId(),
    ...subjectColumns(),
    /** Null once the case is decided. */
    caseId: reference('case_id').references(() => cases.id, { onUpdate: 'cascade', onDelete: 'set null' }),
    reporterId: userReference('reporter_id'),
    reason: text('reason').notNull(),
    /** The subject's text when it was reported. The first release did not keep it. */
    text: text('text'),
    createdAt: instant('created_at').notNull().default(currentInstant),
  },
  (table) => [
    index('reports_by_case').on(table.caseId, table.createdAt, table.id),
    index('reports_by_author').on(table.authorId, table.createdAt, table.id),
    index('reports_by_reporter').on(table.reporterId, table.id),
  ],
);
