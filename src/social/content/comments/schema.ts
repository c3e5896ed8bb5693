import { notFound } from '../../core/errors.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { addConnection, paged, pagedBothWays } from '../../core/graph/connections.ts';
import { requireMember } from '../../core/graph/context.ts';
import { commentIds, postIds } from '../../core/ids.ts';
import { authorOf } from '../../people/users/queries.ts';
import { findPost } from '../posts/queries.ts';
import { addComment, deleteComment } from './commands.ts';
import { commentsOn, findComment, hiddenCommentsOn } from './queries.ts';

export function addComments(builder: Builder): void {
  const commentType = builder.objectType('Comment', {
    description: 'A reply to a post.',
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.id({ description: 'Such as `com_310`.', resolve: (comment) => commentIds.format(comment.id) }),
      author: t.field({ type: 'User', description: 'Who wrote it.', resolve: authorOf }),
      post: t.field({
        type: 'Post',
        description: 'The post that it replies to.',
        resolve: async ({ viewer, postId }) => {
          const post = await findPost(viewer, postId);
          // The post was deleted or hidden after the comment was read.
          if (!post) throw notFound('post');
          return post;
        },
      }),
      body: t.exposeString('body', { description: 'What it says.' }),
      createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was written.' }),
    }),
  });
  const commentConnection = addConnection(builder, commentType);

  builder.objectFields('Post', (t) => ({
    comments: t.field({
      type: commentConnection,
      description: 'Its comments, oldest first.',
      ...pagedBothWays(t.arg),
      resolve: ({ viewer, id }, page) => commentsOn(viewer, id, page),
    }),
  }));

  const addCommentInput = builder.inputType('AddCommentInput', {
    description: 'A new comment.',
    fields: (t) => ({
      postId: t.id({ required: true, description: 'The post to reply to.' }),
      body: t.string({ required: true, description: '1 to 2,000 characters.' }),
    }),
  });

  builder.mutationFields((t) => ({
    addComment: t.field({
      type: 'Comment',
      nullable: true,
      description: 'Comments on a post.',
      args: { input: t.arg({ type: addCommentInput, required: true, description: 'The comment.' }) },
      resolve: async (_, { input }, context) => {
        const member = requireMember(context);
        return findComment(
          member,
          await addComment(member, postIds.parse(input.postId, 'postId'), input.body),
        );
      },
    }),
    deleteComment: t.field({
      type: 'Post',
      nullable: true,
      description:
        "Deletes a comment, for its author or the post's. Returns the post, so that a cached count follows.",
      args: { id: t.arg.id({ required: true, description: 'The comment.' }) },
      resolve: async (_, { id }, context) => {
        const member = requireMember(context);
        return findPost(member, await deleteComment(member, commentIds.parse(id, 'id')));
      },
    }),
  }));
}

export function addHiddenComments(builder: Builder): void {
  const hiddenComment = builder
    .objectRef<{ id: number; body: string; createdAt: Date }>('HiddenComment')
    .implement({
      description:
        "A comment that others see under the viewer's post. A block hides its author from the viewer.",
      fields: (t) => ({
        commentId: t.id({
          description: 'For `deleteComment` or `report`.',
          resolve: ({ id }) => commentIds.format(id),
        }),
        body: t.exposeString('body', { description: 'What it says.' }),
        createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was written.' }),
      }),
    });
  const connection = addConnection(builder, hiddenComment);

  builder.objectField('Post', 'hiddenComments', (t) =>
    t.field({
      type: connection,
      description:
        "The comments that a block leaves out of `comments`, oldest first. Empty for all but the post's author.",
      ...paged(t.arg),
      resolve: ({ viewer, id }, page) => hiddenCommentsOn(viewer, id, page),
    }),
  );
}
