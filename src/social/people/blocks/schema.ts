import type { Builder } from '../../core/graph/builder.ts';
import { childList } from '../../core/graph/connections.ts';
import { addRelationMutation } from '../users/schema.ts';
import { block, unblock } from './commands.ts';
import { blockedBy, viewerHasBlocked } from './queries.ts';

export function addBlocks(builder: Builder): void {
  builder.objectFields('User', (t) => ({
    viewerHasBlocked: t.boolean({
      description: 'Whether the viewer has blocked them.',
      resolve: async (user) => user.viewer.id !== null && (await viewerHasBlocked(user)) === true,
    }),
    blocked: childList(t, blockedBy, {
      type: 'UserConnection',
      description: 'Whom they have blocked, newest first. Empty for all but the owner.',
    }),
  }));

  addRelationMutation(
    builder,
    'block',
    'Blocks a member, and ends the follows both ways. Returns null if they are hidden or missing.',
    block,
  );
  addRelationMutation(
    builder,
    'unblock',
    'Lifts a block. Returns null if they are hidden or missing.',
    unblock,
  );
}
