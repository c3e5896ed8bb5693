import { findPost } from '../../content/posts/queries.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { pagedBothWays } from '../../core/graph/connections.ts';
import { requireMember } from '../../core/graph/context.ts';
import { postIds } from '../../core/ids.ts';
import { authorOf } from '../../people/users/queries.ts';
import { openSignals, type SignalledList } from '../resume.ts';
import { timelineOf, timelineReposterOf } from './queries.ts';

const SIGNALLED: SignalledList = {
  kind: 'post',
  page: timelineOf,
  timeOf: async (member, id) => (await findPost(member, id))?.publishedAt,
};

export function addTimeline(builder: Builder): void {
  builder.queryField('timeline', (t) =>
    t.field({
      type: 'PostConnection',
      nullable: true,
      description:
        'What the viewer and the members they follow have posted or reposted in the last 30 days, newest first.',
      args: {
        ...pagedBothWays(t.arg).args,
        withPhotoOnly: t.arg.boolean({ description: 'Leaves out the posts with no photo.' }),
      },
      directives: pagedBothWays(t.arg).directives,
      resolve: (_, page, context) => timelineOf(requireMember(context), page),
    }),
  );

  builder.objectField('Post', 'repostedBy', (t) =>
    t.field({
      type: 'User',
      nullable: true,
      description:
        "Whose repost puts it in the viewer's timeline. Null if it is there anyway, or is not there.",
      async resolve({ viewer, id }) {
        const authorId = await timelineReposterOf(viewer, id);
        return authorId === null ? null : authorOf({ viewer, authorId });
      },
    }),
  );

  const signal = builder.objectRef<{ postId: number }>('TimelineSignal').implement({
    description: 'A post has entered the timeline.',
    fields: (t) => ({
      postId: t.id({ description: 'The post.', resolve: ({ postId }) => postIds.format(postId) }),
    }),
  });

  builder.subscriptionField('timelineUpdated', (t) =>
    t.field({
      type: signal,
      description: "Signals each new post in the viewer's timeline.",
      subscribe: (_, __, context) => openSignals(context, context.live.posts, SIGNALLED),
      resolve: (postId) => ({ postId }),
    }),
  );
}
