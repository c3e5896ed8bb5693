import { getNamedType, isObjectType } from 'graphql';
import { beforeAll, describe, expect, test } from 'vitest';
import { createSocialSchema } from '../../src/social/app/schema.ts';
import { block, comment, like, publish } from '../support/actions.ts';
import { appForSuite } from '../support/app.ts';
import { gatherCast } from '../support/cast.ts';
import { expectToSee, pathsTo } from '../support/paths.ts';

const PUBLIC = ['card', 'follow', 'comment', 'content', 'post', 'reply', 'listed'];
const EVERYTHING = [...PUBLIC, 'name'];
const WHO_SEES_WHAT = {
  public: {
    owner: [...EVERYTHING, 'own', 'timeline', 'feed'],
    follower: [...EVERYTHING, 'timeline', 'repost', 'feed', 'letter'],
    stranger: [...EVERYTHING, 'feed', 'letter'],
    moderator: [...EVERYTHING, 'feed', 'case', 'history', 'past post'],
    anonymous: [...PUBLIC, 'feed'],
    blocked: [],
    blocker: ['card', 'follow'],
  },
  private: {
    owner: [...EVERYTHING, 'own', 'timeline'],
    follower: [...EVERYTHING, 'timeline', 'repost', 'letter'],
    requester: ['card', 'comment', 'letter'],
    stranger: ['card', 'comment', 'letter'],
    moderator: ['card', 'comment', 'case', 'history'],
    anonymous: [],
    blocked: [],
    blocker: ['card'],
  },
};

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

describe('who sees what', () => {
  const app = appForSuite();
  describe.for(Object.keys(WHO_SEES_WHAT))('a %s profile', (profile) => {
    let cast;
    beforeAll(async () => {
      cast = await gatherCast(app, profile, { isPrivate: profile === 'private' });
    });

    test.for(Object.entries(WHO_SEES_WHAT[profile]))('as %s', ([role, sees]) =>
      expectToSee(cast, role, sees),
    );

    test('a mutation answers for what is hidden as it does for what is missing', async () => {
      const mutations = ({ user, post, reply }) => [
        `likePost(postId: "${post}") { id }`,
        `unlikePost(postId: "${post}") { id }`,
        `repost(postId: "${post}") { id }`,
        `undoRepost(postId: "${post}") { id }`,
        `addComment(input: { postId: "${post}", body: "a" }) { id }`,
        `updatePost(id: "${post}", input: { score: 1 }) { id }`,
        `deletePost(id: "${post}")`,
        ...[user, post, reply].map((id) => `report(id: "${id}", reason: "a")`),
        `appeal(id: "${post}", message: "a")`,
        `sendMessage(input: { userId: "${user}", body: "a" }) { id }`,
        `signalTyping(userId: "${user}")`,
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
