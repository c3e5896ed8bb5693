import type { Builder } from '../graph/builder.ts';
import { paged } from '../paging/schema.ts';
import { addRelationMutation } from '../users/relation-mutation.ts';
import { acceptFollower, follow, removeFollower, unfollow } from './commands.ts';
import { followedBy, followersOf, followingCountOf, followRequestsTo, viewerFollows } from './queries.ts';

export function addFollows(builder: Builder): void {
  const followState = builder.enumType('FollowState', {
    description: 'How the viewer stands to a member.',
    values: {
      NONE: { description: 'Not following.' },
      REQUESTED: { description: 'Waiting for a private member to accept.' },
      FOLLOWING: { description: 'Following.' },
    },
  });

  builder.objectFields('User', (t) => ({
    followerCount: t.exposeInt('followerCount', { description: 'How many follow them, seen or not.' }),
    followingCount: t.int({
      nullable: true,
      description: 'How many they follow.',
      resolve: followingCountOf,
    }),
    viewerFollowState: t.field({
      type: followState,
      description: 'Whether the viewer follows them.',
      resolve: async (user) => {
        const accepted = user.viewer.id === null ? null : await viewerFollows(user);
        if (accepted == null) return 'NONE';
        return accepted ? 'FOLLOWING' : 'REQUESTED';
      },
    }),
    followers: t.field({
      type: 'UserConnection',
      description: 'Who follows them, newest first.',
      ...paged(t.arg),
      resolve: ({ viewer, id }, page) => followersOf(viewer, id, page),
    }),
    following: t.field({
      type: 'UserConnection',
      description: 'Whom they follow, newest first.',
      ...paged(t.arg),
      resolve: ({ viewer, id }, page) => followedBy(viewer, id, page),
    }),
    followRequests: t.field({
      type: 'UserConnection',
      description: 'Who waits to be accepted, newest first. Empty for all but the owner.',
      ...paged(t.arg),
      resolve: ({ viewer, id }, page) => followRequestsTo(viewer, id, page),
    }),
  }));

  addRelationMutation(builder, 'follow', 'Follows a member, or asks to if their profile is private.', follow);
  addRelationMutation(builder, 'unfollow', 'Stops following a member, or withdraws the request.', unfollow);
  addRelationMutation(builder, 'acceptFollower', "Accepts a member's follow request.", acceptFollower);
  addRelationMutation(
    builder,
    'removeFollower',
    'Removes a follower, or declines their request.',
    removeFollower,
  );
}
