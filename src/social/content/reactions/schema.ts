import type { Actor } from '../../core/events/effects.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { childList } from '../../core/graph/connections.ts';
import { requireMember } from '../../core/graph/context.ts';
import { postIds } from '../../core/ids.ts';
import { findPost } from '../posts/queries.ts';
import { likePost, repost, undoReaction } from './commands.ts';
import { likersOf, postsRepostedBy, viewerHasReacted } from './queries.ts';

export function addReactions(builder: Builder): void {
  builder.objectFields('Post', (t) => ({
    viewerHasLiked: t.boolean({
      description: 'Whether the viewer likes it.',
      resolve: viewerHasReacted('LIKE'),
    }),
    viewerHasReposted: t.boolean({
      description: 'Whether the viewer has reposted it.',
      resolve: viewerHasReacted('REPOST'),
    }),
    likers: childList(t, likersOf, {
      type: 'UserConnection',
      description: 'Who likes it, newest first.',
    }),
  }));

  builder.objectField('User', 'reposts', (t) =>
    childList(t, postsRepostedBy, {
      type: 'PostConnection',
      description: 'The posts that they have reposted, newest repost first.',
    }),
  );

  addPostMutation(builder, 'likePost', 'Likes a post.', likePost);
  addPostMutation(builder, 'unlikePost', "Removes the viewer's like.", undoReaction('LIKE'));
  addPostMutation(builder, 'repost', "Shows a public profile's post to the viewer's followers.", repost);
  addPostMutation(builder, 'undoRepost', "Removes the viewer's repost.", undoReaction('REPOST'));
}

/** Adds a mutation that changes the viewer's relation to a post, and returns that post. */
function addPostMutation(
  builder: Builder,
  name: string,
  description: string,
  command: (actor: Actor, postId: number) => Promise<void>,
): void {
  builder.mutationField(name, (t) =>
    t.field({
      type: 'Post',
      nullable: true,
      description: `${description} Idempotent.`,
      args: { postId: t.arg.id({ required: true, description: 'The post.' }) },
      resolve: async (_, args, context) => {
        const member = requireMember(context);
        const postId = postIds.parse(args.postId, 'postId');
        await command(member, postId);
        return findPost(member, postId);
      },
    }),
  );
}
