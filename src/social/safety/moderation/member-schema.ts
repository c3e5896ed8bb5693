import type { Builder } from '../../core/graph/builder.ts';
import { requireMember } from '../../core/graph/context.ts';
import type { Status } from '../../core/tables/content.ts';
import { appeal, report } from './reports.ts';
import { ALL_KINDS, CONTENT_KINDS, parseSubject } from './subjects.ts';

export const STATUS_IN_API = {
  draft: 'DRAFT',
  screening: 'IN_REVIEW',
  queued: 'IN_REVIEW',
  rejected: 'REJECTED',
  published: 'PUBLISHED',
} as const satisfies Record<Status, string>;

/** The moderation fields and mutations that are open to every member. */
export function addContentStatus(builder: Builder) {
  const status = builder.enumType('ContentStatus', {
    description: 'What is not published reaches only its author and moderators.',
    values: {
      DRAFT: { description: 'Waiting for its photo.' },
      IN_REVIEW: { description: 'Waiting for the classifier, or for a moderator.' },
      REJECTED: { description: 'Rejected, or taken down.' },
      PUBLISHED: { description: 'Shown to all who may see its author.' },
    },
  });

  for (const type of ['Post', 'Comment'] as const) {
    builder.objectFields(type, (t) => ({
      status: t.field({
        type: status,
        description: 'Where it stands.',
        resolve: (content) => STATUS_IN_API[content.status],
      }),
      rejectionReason: t.exposeString('rejectionReason', {
        nullable: true,
        description: 'Why it is rejected, if it is.',
      }),
      canAppeal: t.boolean({
        description: 'Whether it is rejected, and has not had its one appeal.',
        resolve: ({ status, hasAppealed }) => status === 'rejected' && !hasAppealed,
      }),
    }));
  }

  builder.mutationFields((t) => ({
    report: t.boolean({
      nullable: true,
      description:
        'Asks moderators to look at something, as it is now. Its author does not learn who asked. Idempotent.',
      args: {
        id: t.arg.id({ required: true, description: 'The post, comment, message or member.' }),
        reason: t.arg.string({ required: true, description: '1 to 500 characters.' }),
      },
      resolve: (_, { id, reason }, context) =>
        report(requireMember(context), parseSubject(ALL_KINDS, id, 'id'), reason).then(() => true),
    }),
    appeal: t.boolean({
      nullable: true,
      description: "Puts one of the viewer's rejected posts or comments before a moderator, once.",
      args: {
        id: t.arg.id({ required: true, description: 'The post or comment.' }),
        message: t.arg.string({ required: true, description: '1 to 500 characters.' }),
      },
      resolve: (_, { id, message }, context) =>
        appeal(requireMember(context), parseSubject(CONTENT_KINDS, id, 'id'), message).then(() => true),
    }),
  }));
  return status;
}
