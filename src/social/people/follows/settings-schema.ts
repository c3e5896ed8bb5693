import type { Builder } from '../../core/graph/builder.ts';
import { requireMember } from '../../core/graph/context.ts';
import { userIds } from '../../core/ids.ts';
import { memberIn } from '../users/queries.ts';
import { type Follow, findOwnFollow, updateFollow } from './settings.ts';

const MUTED = "Keeps their posts out of the viewer's timeline and notifications. They are not told.";
const NOTIFY = 'Notifies the viewer of each of their posts.';
const SHOW_REPOSTS = "Shows what they repost in the viewer's timeline. They are not told.";

export function addFollowSettings(builder: Builder): void {
  const follow = builder.objectRef<Follow>('Follow').implement({
    description: "The viewer's settings for a member they follow, or have asked to.",
    fields: (t) => ({
      user: t.field({ type: 'User', description: 'Who is followed.', resolve: memberIn('followeeId') }),
      muted: t.exposeBoolean('muted', { description: MUTED }),
      notifyOfPosts: t.exposeBoolean('notifyOfPosts', { description: NOTIFY }),
      showReposts: t.exposeBoolean('showReposts', { description: SHOW_REPOSTS }),
      version: t.exposeInt('version', { description: 'Starts at 1, and rises with each `updateFollow`.' }),
    }),
  });

  builder.objectField('User', 'viewerFollow', (t) =>
    t.field({
      type: follow,
      nullable: true,
      description: "The viewer's follow of them, if there is one.",
      resolve: ({ viewer, id }) => (viewer.id === null ? null : findOwnFollow(viewer, id)),
    }),
  );

  const input = builder.inputType('UpdateFollowInput', {
    description: 'A setting that is left out stays as it is.',
    fields: (t) => ({
      userId: t.id({ required: true, description: 'Who is followed.' }),
      version: t.int({
        required: true,
        description: 'The version that was read. A stale one gets `CONFLICT`.',
      }),
      muted: t.boolean({ description: MUTED }),
      notifyOfPosts: t.boolean({ description: NOTIFY }),
      showReposts: t.boolean({ description: SHOW_REPOSTS }),
    }),
  });

  builder.mutationField('updateFollow', (t) =>
    t.field({
      type: follow,
      nullable: true,
      description: "Changes a follow's settings.",
      args: { input: t.arg({ type: input, required: true, description: 'The changes.' }) },
      resolve: (_, { input }, context) =>
        updateFollow(requireMember(context), userIds.parse(input.userId, 'userId'), input),
    }),
  );
}
