import { parseInput } from '../../../platform/graphql/input.ts';
import type { Builder, ObjectRef } from '../../core/graph/builder.ts';
import { addConnection, childList } from '../../core/graph/connections.ts';
import { userIds } from '../../core/ids.ts';
import { searchText } from '../../core/input.ts';
import type { Page } from '../../core/paging/pages.ts';
import type { Member } from '../../core/visibility/viewer.ts';
import { memberIn } from '../../people/users/queries.ts';
import { type addContentStatus, STATUS_IN_API } from './member-schema.ts';
import {
  type AuditEntry,
  decisionsOn,
  findHistory,
  findHistoryByAlias,
  type MemberHistory,
  type PastContent,
  pastComments,
  pastPosts,
  type Report,
  reportsAgainst,
} from './queries.ts';
import { formatSubject } from './subjects.ts';

interface ModerationTypes {
  readonly moderationType: ObjectRef<Member>;
  readonly status: ReturnType<typeof addContentStatus>;
  readonly decisionConnection: ObjectRef<Page<AuditEntry>>;
  readonly reportConnection: ObjectRef<Page<Report>>;
}

export function addMemberHistory(
  builder: Builder,
  { moderationType, status, decisionConnection, reportConnection }: ModerationTypes,
): void {
  const contentType = builder.objectRef<PastContent>('PastContent').implement({
    description: "A post or comment in a member's history.",
    fields: (t) => ({
      subjectId: t.id({ description: 'The post or comment.', resolve: formatSubject }),
      text: t.exposeString('text', { description: "Its body, and a post's variety and origin." }),
      status: t.field({
        type: status,
        description: 'Where it stands.',
        resolve: (content) => STATUS_IN_API[content.status],
      }),
      writtenAt: t.expose('writtenAt', { type: 'DateTime', description: 'When it was written.' }),
    }),
  });
  const contentConnection = addConnection(builder, contentType);

  const historyType = builder.objectRef<MemberHistory>('MemberHistory').implement({
    description: 'A member as moderators see them, even if they are suspended or have blocked the moderator.',
    fields: (t) => ({
      user: t.field({ type: 'User', description: 'Their profile card.', resolve: memberIn('id') }),
      isSuspended: t.boolean({
        description: 'Whether they are suspended.',
        resolve: (member) => member.status === 'suspended',
      }),
      joinedAt: t.expose('createdAt', { type: 'DateTime', description: 'When they signed up.' }),
      decisions: childList(t, decisionsOn, {
        type: decisionConnection,
        description: 'The decisions about them and their content, newest first.',
      }),
      reports: childList(t, reportsAgainst, {
        type: reportConnection,
        description: 'The reports of them and their content, decided or not, newest first.',
      }),
      posts: childList(t, pastPosts, {
        type: contentConnection,
        description: 'Newest first. Of a private profile, only those that are queued or rejected.',
      }),
      comments: childList(t, pastComments, {
        type: contentConnection,
        description: "Newest first. Under a private profile's posts, only those that are queued or rejected.",
      }),
    }),
  });

  builder.objectFields(moderationType, (t) => ({
    member: t.field({
      type: historyType,
      nullable: true,
      description: "A member's history, by id.",
      args: { id: t.arg.id({ required: true, description: 'Such as `usr_10`.' }) },
      resolve: (moderator, { id }) => findHistory(moderator, userIds.parse(id, 'id')),
    }),
    memberByAlias: t.field({
      type: historyType,
      nullable: true,
      description: "A member's history, by alias.",
      args: { alias: t.arg.string({ required: true, description: 'In any case.' }) },
      resolve: (moderator, { alias }) =>
        findHistoryByAlias(moderator, parseInput(searchText, alias, 'alias').toLowerCase()),
    }),
  }));
}
