import type { Builder, SocialTypes } from '../../core/graph/builder.ts';
import { addConnection, childList, paged } from '../../core/graph/connections.ts';
import { requireMember } from '../../core/graph/context.ts';
import { postIds } from '../../core/ids.ts';
import { authorOf } from '../../people/users/queries.ts';
import { createPost, deletePost, updatePost } from './commands.ts';
import { findPost, postCountOf, postsBy, publicPosts } from './queries.ts';

export function addPosts(builder: Builder): void {
  const brewMethod = builder.enumType('BrewMethod', {
    description: 'How a coffee was brewed.',
    values: {
      ESPRESSO: { description: 'An espresso machine.' },
      V60: { description: 'A V60 dripper.' },
      CHEMEX: { description: 'A Chemex.' },
      AEROPRESS: { description: 'An AeroPress.' },
      FRENCH_PRESS: { description: 'A French press.' },
      MOKA: { description: 'A moka pot.' },
      COLD_BREW: { description: 'Steeped cold.' },
      OTHER: { description: 'Any other way.' },
    },
  });

  const postType = builder.objectType('Post', {
    description: 'One tasting.',
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.id({ description: 'Such as `pub_2100`.', resolve: (post) => postIds.format(post.id) }),
      author: t.field({ type: 'User', description: 'Who wrote it.', resolve: authorOf }),
      body: t.exposeString('body', { description: 'The tasting notes.' }),
      variety: t.exposeString('variety', { nullable: true, description: 'Such as Geisha.' }),
      origin: t.exposeString('origin', { nullable: true, description: 'Where the coffee was grown.' }),
      brewMethod: t.expose('brewMethod', {
        type: brewMethod,
        nullable: true,
        description: 'How it was brewed.',
      }),
      score: t.exposeInt('score', { nullable: true, description: 'From 0 to 100.' }),
      createdAt: t.expose('publishedAt', {
        type: 'DateTime',
        description: 'When it was published, or until then, written.',
      }),
      editedAt: t.expose('editedAt', {
        type: 'DateTime',
        nullable: true,
        description: 'When it was last changed.',
      }),
    }),
  });
  addConnection(builder, postType);

  builder.objectFields('User', (t) => ({
    postCount: t.int({
      nullable: true,
      description: 'How many posts they have.',
      directives: { cost: { weight: 1 } },
      resolve: postCountOf,
    }),
    posts: childList(t, postsBy, {
      type: 'PostConnection',
      description: 'Their posts, newest first.',
    }),
  }));

  builder.queryFields((t) => ({
    post: t.field({
      type: 'Post',
      nullable: true,
      description: 'A post, by id.',
      args: { id: t.arg.id({ required: true, description: 'Such as `pub_2100`.' }) },
      resolve: (_, { id }, { viewer }) => findPost(viewer, postIds.parse(id, 'id')),
    }),
    publicPosts: t.field({
      type: 'PostConnection',
      description: 'The posts of public profiles, newest first.',
      ...paged(t.arg),
      resolve: (_, page, { viewer }) => publicPosts(viewer, page),
    }),
  }));

  const tastingDetails = (t: PothosSchemaTypes.InputFieldBuilder<SocialTypes, 'InputObject'>) => ({
    variety: t.string({ description: 'At most 100 characters.' }),
    origin: t.string({ description: 'At most 100 characters.' }),
    brewMethod: t.field({ type: brewMethod, description: 'How it was brewed.' }),
    score: t.int({ description: 'From 0 to 100.' }),
    coffeeId: t.id({ description: 'A coffee in the catalogue.' }),
  });
  const createPostInput = builder.inputType('CreatePostInput', {
    description: 'A new tasting.',
    fields: (t) => ({
      body: t.string({ required: true, description: '1 to 2,000 characters.' }),
      withPhoto: t.boolean({
        description: 'Keeps it a draft until its photo has been uploaded and confirmed.',
      }),
      ...tastingDetails(t),
    }),
  });
  const updatePostInput = builder.inputType('UpdatePostInput', {
    description: 'A field that is left out stays as it is. Null clears any but `body`.',
    fields: (t) => ({ body: t.string({ description: '1 to 2,000 characters.' }), ...tastingDetails(t) }),
  });

  builder.mutationFields((t) => ({
    createPost: t.field({
      type: 'Post',
      nullable: true,
      description: 'Publishes a tasting, once it has been screened.',
      args: { input: t.arg({ type: createPostInput, required: true, description: 'The tasting.' }) },
      resolve: async (_, { input }, context) => {
        const member = requireMember(context);
        return findPost(member, await createPost(member, input));
      },
    }),
    updatePost: t.field({
      type: 'Post',
      nullable: true,
      description: "Changes one of the viewer's posts.",
      args: {
        id: t.arg.id({ required: true, description: 'The post.' }),
        input: t.arg({ type: updatePostInput, required: true, description: 'The changes.' }),
      },
      resolve: async (_, { id, input }, context) => {
        const member = requireMember(context);
        const postId = postIds.parse(id, 'id');
        await updatePost(member, postId, input);
        return findPost(member, postId);
      },
    }),
    deletePost: t.id({
      nullable: true,
      description: "Deletes one of the viewer's posts, with its comments and likes. Returns its id.",
      args: { id: t.arg.id({ required: true, description: 'The post.' }) },
      resolve: async (_, { id }, context) => {
        await deletePost(requireMember(context), postIds.parse(id, 'id'));
        return id;
      },
    }),
  }));
}
