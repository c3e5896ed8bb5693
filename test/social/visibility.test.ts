import { getNamedType, isObjectType } from 'graphql';
import { beforeAll, describe, expect, test } from 'vitest';
import { createSocialSchema } from '../../src/social/schema.ts';
import { block, comment, like, publish } from '../support/actions.ts';
import { onBothDatabases } from '../support/app.ts';
import { gatherCast } from '../support/cast.ts';

const EVERYTHING = ['card', 'comment', 'content', 'name'];
const WHO_SEES_WHAT = {
  public: {
    owner: [...EVERYTHING, 'own', 'timeline', 'feed'],
    follower: [...EVERYTHING, 'timeline', 'feed'],
    stranger: [...EVERYTHING, 'feed'],
    anonymous: ['card', 'comment', 'content', 'feed'],
    blocked: [],
    blocker: ['card'],
  },
  private: {
    owner: [...EVERYTHING, 'own', 'timeline'],
    follower: [...EVERYTHING, 'timeline'],
    requester: ['card', 'comment'],
    stranger: ['card', 'comment'],
    anonymous: [],
    blocked: [],
    blocker: ['card'],
  },
};

/** Each path: what it takes to see it, a query along it, and the text that shows it was seen. */
function pathsTo({ name, owner, host, coffeeId, postId, replyId, hostPostId, commentId }) {
  const ofOwner = (fields) => `{ user(id: "${owner.id}") { ${fields} } }`;
  const list = (field) => `${field}(first: 100) { nodes { id } edges { node { id } } }`;
  const quoted = (id) => `"${id}"`;
  const [ownerId, hostId, post] = [owner.id, host.id, postId].map(quoted);
  return {
    'Query.user': ['card', ofOwner('id'), ownerId],
    'Query.userByAlias': ['card', `{ userByAlias(alias: "${owner.alias}") { id } }`, ownerId],
    'Query.node of a member': ['card', `{ node(id: ${ownerId}) { id } }`, ownerId],
    'Query.nodes of a member': ['card', `{ nodes(ids: [${ownerId}]) { id } }`, ownerId],
    'User.bio': ['card', ofOwner('bio'), 'Cups a lot.'],
    'User.followers of another': ['card', `{ user(id: ${hostId}) { ${list('followers')} } }`, ownerId],
    'User.following of another': ['card', `{ user(id: ${hostId}) { ${list('following')} } }`, ownerId],
    'Post.likers of another': ['card', `{ post(id: "${hostPostId}") { ${list('likers')} } }`, ownerId],
    'Post.comments of another': [
      'comment',
      `{ post(id: "${hostPostId}") { ${list('comments')} } }`,
      quoted(commentId),
    ],
    'Comment.author': [
      'comment',
      `{ node(id: "${commentId}") { ... on Comment { author { id } } } }`,
      ownerId,
    ],
    'User.name': ['name', ofOwner('name'), 'Olga'],
    'User.email': ['own', ofOwner('email'), '@example.com'],
    'User.blocked': ['own', ofOwner(list('blocked')), 'usr_'],
    ...(name === 'private' && { 'User.followRequests': ['own', ofOwner(list('followRequests')), 'usr_'] }),
    'User.postCount': ['content', ofOwner('postCount'), '"postCount":1'],
    'User.followingCount': ['content', ofOwner('followingCount'), '"followingCount":1'],
    'User.posts': ['content', ofOwner(list('posts')), post],
    'User.followers': ['content', ofOwner(list('followers')), hostId],
    'User.following': ['content', ofOwner(list('following')), hostId],
    'Query.post': ['content', `{ post(id: ${post}) { id } }`, post],
    'Post.author': ['content', `{ post(id: ${post}) { author { id } } }`, ownerId],
    'Query.node of a post': ['content', `{ node(id: ${post}) { id } }`, post],
    'Query.nodes of a reply': ['content', `{ nodes(ids: ["${replyId}"]) { id } }`, quoted(replyId)],
    'Comment.post': ['content', `{ node(id: "${replyId}") { ... on Comment { post { id } } } }`, post],
    'Query.searchPosts': ['content', `{ searchPosts(text: "word${name}") { nodes { id } } }`, post],
    'Query.hashtag': ['content', `{ hashtag(name: "tag${name}") { name } }`, `tag${name}`],
    'Hashtag.posts': ['content', `{ hashtag(name: "tag${name}") { ${list('posts')} } }`, post],
    'Coffee.posts': ['content', `{ coffee(id: "${coffeeId}") { ${list('posts')} } }`, post],
    'Query.publicPosts': ['feed', `{ ${list('publicPosts')} }`, post],
    'Query.timeline': ['timeline', `{ ${list('timeline')} }`, post],
    'Query.viewer': ['own', '{ viewer { id } }', ownerId],
  };
}

// A follow and a notification are their owner's alone, and have tests of their own.
test('the table walks every field that reaches a member, post or comment', () => {
  const reaching = Object.values(createSocialSchema().getTypeMap())
    .filter(
      (type) =>
        isObjectType(type) && !/^(Mutation|Login|Follow|Notification)$|Connection$|Edge$/.test(type.name),
    )
    .flatMap((type) => Object.values(type.getFields()).map((field) => ({ type, field })))
    .filter(({ field }) => /^(Node|(User|Post|Comment)(Connection)?)$/.test(getNamedType(field.type).name))
    .map(({ type, field }) => `${type}.${field.name}`);
  const walked = Object.keys(pathsTo({ name: 'private', owner: {}, host: {} })).map(
    (path) => path.split(' ')[0],
  );
  expect(walked).toEqual(expect.arrayContaining(reaching));
});

onBothDatabases('who sees what', (app) => {
  describe.for(Object.keys(WHO_SEES_WHAT))('a %s profile', (profile) => {
    let cast;
    beforeAll(async () => {
      cast = await gatherCast(app, profile, { isPrivate: profile === 'private' });
    });

    test.for(Object.entries(WHO_SEES_WHAT[profile]))('as %s', async ([role, sees]) => {
      const [seen, expected] = [{}, {}];
      for (const [path, [needs, query, sign]] of Object.entries(pathsTo(cast))) {
        const { data, code } = await cast.viewers[role].query(query);
        expect(code, path).toBe(role === 'anonymous' && needs === 'timeline' ? 'UNAUTHENTICATED' : undefined);
        seen[path] = JSON.stringify(data).includes(sign);
        expected[path] = sees.includes(needs);
      }
      expect(seen).toEqual(expected);
    });

    test('a mutation answers for what is hidden as it does for what is missing', async () => {
      const mutations = ({ user, post, reply }) => [
        `likePost(postId: "${post}") { id }`,
        `unlikePost(postId: "${post}") { id }`,
        `addComment(input: { postId: "${post}", body: "a" }) { id }`,
        `updatePost(id: "${post}", input: { score: 1 }) { id }`,
        `deletePost(id: "${post}")`,
        `deleteComment(id: "${reply}") { id }`,
        ...['follow', 'acceptFollower', 'removeFollower'].map((name) => `${name}(userId: "${user}") { id }`),
      ];
      const answers = (ids) =>
        Promise.all(
          mutations(ids).map(async (field) => {
            const { data, error } = await cast.viewers.blocked.query(`mutation { ${field} }`);
            return { data, message: error?.message, code: error?.extensions.code };
          }),
        );
      const hidden = await answers({ user: cast.owner.id, post: cast.postId, reply: cast.replyId });
      expect(hidden).toEqual(await answers({ user: 'usr_9999', post: 'pub_9999', reply: 'com_9999' }));
      expect(new Set(hidden.map(({ code }) => code))).toEqual(new Set(['NOT_FOUND']));
    });
  });

  test('a blocked member can still take back a like and a comment, and block back', async () => {
    const [author, critic] = [await app.member(), await app.member()];
    const postId = await publish(author);
    await like(critic, postId);
    const commentId = await comment(critic, postId);
    await block(author, critic);

    const undone = await critic.data(`mutation {
      unlikePost(postId: "${postId}") { id } deleteComment(id: "${commentId}") { id }
      unfollow(userId: "${author.id}") { id } block(userId: "${author.id}") { id } }`);
    expect(undone).toEqual({ unlikePost: null, deleteComment: null, unfollow: null, block: null });
    expect(
      await author.data(
        `{ post(id: "${postId}") { likeCount commentCount } user(id: "${critic.id}") { id } }`,
      ),
    ).toEqual({
      post: { likeCount: 0, commentCount: 0 },
      user: null,
    });
    await critic.data(`mutation { unblock(userId: "${author.id}") { id } }`);
    expect(await author.data(`{ user(id: "${critic.id}") { viewerHasBlocked } }`)).toEqual({
      user: { viewerHasBlocked: true },
    });
  });

  test('a page is full when hidden rows lie among the visible', async () => {
    const [open, closed] = [await app.member(), await app.member(undefined, { isPrivate: true })];
    for (const author of [open, open, open, closed, closed, closed, open])
      await publish(author, 'interleaved');
    const page =
      '{ searchPosts(text: "interleaved", first: 3) { nodes { author { id } } pageInfo { hasNextPage } } }';
    expect((await app.anonymous.data(page)).searchPosts).toEqual({
      nodes: Array(3).fill({ author: { id: open.id } }),
      pageInfo: { hasNextPage: true },
    });
  });
});
