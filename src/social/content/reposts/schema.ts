import type { Builder } from '../../core/graph/builder.ts';
import { childList } from '../../core/graph/connections.ts';
import { addPostMutation } from '../posts/post-mutation.ts';
import { undoReaction, viewerHasReacted } from '../posts/reactions.ts';
import { repost } from './commands.ts';
import { postsRepostedBy } from './queries.ts';

export function addReposts(builder: Builder): void {
  builder.objectField('Post', 'viewerHasReposted', (t) =>
    t.boolean({
      description: 'Whether the viewer has reposted it.',
      resolve: viewerHasReacted('REPOST'),
    }),
  );

  builder.objectField('User', 'reposts', (t) =>
    childList(t, postsRepostedBy, {
      type: 'PostConnection',
      description: 'The posts that they have reposted, newest repost first.',
    }),
  );

  addPostMutation(builder, 'repost', "Shows a public profile's post to the viewer's followers.", repost);
  addPostMutation(builder, 'undoRepost', "Removes the viewer's repost.", undoReaction('REPOST'));
}
