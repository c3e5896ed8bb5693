import type { Builder } from '../../core/graph/builder.ts';
import { childList } from '../../core/graph/connections.ts';
import { addPostMutation } from '../posts/post-mutation.ts';
import { undoReaction, viewerHasReacted } from '../posts/reactions.ts';
import { likePost } from './commands.ts';
import { likersOf } from './queries.ts';

export function addLikes(builder: Builder): void {
  builder.objectFields('Post', (t) => ({
    viewerHasLiked: t.boolean({
      description: 'Whether the viewer likes it.',
      resolve: viewerHasReacted('LIKE'),
    }),
    likers: childList(t, likersOf, {
      type: 'UserConnection',
      description: 'Who likes it, newest first.',
    }),
  }));

  addPostMutation(builder, 'likePost', 'Likes a post.', likePost);
  addPostMutation(builder, 'unlikePost', "Removes the viewer's like.", undoReaction('LIKE'));
}
