import { describe, expect, test, vi } from 'vitest';
import { policySchema } from '../../src/control-plane/policy/policy.ts';
import { sha256 } from '../../src/platform/secrets.ts';
import { publish } from '../support/actions.ts';
import { appForSuite, appForTest, stillPlan } from '../support/app.ts';
import { bearer, clientOf } from '../support/client.ts';

const CALLERS_OWN = /ratelimit|request-id/;
const persisted = (query) => ({
  query,
  extensions: JSON.stringify({ persistedQuery: { version: 1, sha256Hash: sha256(query) } }),
});

function expectPublic({ headers }) {
  expect([...headers.keys()].filter((name) => CALLERS_OWN.test(name))).toEqual([]);
  expect(Object.fromEntries(headers)).toMatchObject({
    'cache-control': 'public, max-age=300',
    vary: 'Authorization, X-API-Key, GraphQL-Cost, Accept, Origin',
  });
}

describe('a public read', () => {
  const app = appForSuite();
  const get = (path, headers) => clientOf(app.url + path, headers).get({});

  test("is a visitor's view whoever asks, costs a point, and is 304 until it changes", async () => {
    const ana = await app.member('ana', { name: 'Ana' });
    const postId = await publish(ana, 'Jasmine #geisha');
    const partner = await app.partner();
    const user = await get(`/v1/users/${ana.id}`, bearer(ana.token));
    expect(user.body).toEqual({
      id: ana.id,
      alias: 'ana',
      photo: null,
      bio: null,
      isPrivate: false,
      followerCount: 0,
      followerCountIsApproximate: false,
      followingCount: 0,
      postCount: 1,
    });

    const post = await get(`/v1/posts/${postId}`, partner.headers);
    expect(post.body).toMatchObject({ id: postId, hashtags: ['geisha'], author: { alias: 'ana' } });
    const again = () =>
      fetch(`${app.url}/v1/posts/${postId}`, {
        headers: { ...partner.headers, 'if-none-match': `"x", W/${post.headers.get('etag')}` },
      });
    const unchanged = await again();
    for (const response of [user, post, unchanged]) expectPublic(response);
    await ana.data(`mutation { likePost(postId: "${postId}") { id } }`);
    expect([unchanged.status, await unchanged.text(), (await again()).status]).toEqual([304, '', 200]);
    expect(await app.usageOf(partner.id)).toMatchObject({ requests: 3, points: 3 });
  });

  test('of what is hidden, missing or malformed is one 404, which is not stored', async () => {
    const hermit = await app.member(undefined, { isPrivate: true });
    const paths = [`users/${hermit.id}`, 'users/usr_999', 'users/%00', `posts/${await publish(hermit)}`];
    for (const path of paths) {
      const { status, code, headers, cost } = await get(`/v1/${path}`, bearer(hermit.token));
      expect([status, code, headers.get('cache-control'), cost.charged]).toEqual([
        404,
        'NOT_FOUND',
        'private, no-store',
        1,
      ]);
    }
  });

  test('is refused when the budget is spent', async () => {
    const { headers } = await app.partner(stillPlan(1));
    await get('/v1/users/usr_1', headers);
    const refused = await get('/v1/users/usr_1', headers);
    expect([
      refused.status,
      refused.headers.has('retry-after'),
      refused.headers.get('x-ratelimit-remaining'),
    ]).toEqual([429, true, '0']);
  });

  test("may be a visitor's persisted query by GET, and nothing else", async () => {
    const feed = persisted('{ publicPosts { nodes { body } } }');
    const response = await app.anonymous.get(feed);
    expectPublic(response);
    expect(Object.keys(response.body)).toEqual(['data']);
    const repeat = await fetch(`${app.endpoint}?extensions=${feed.extensions}`, {
      headers: { 'if-none-match': response.headers.get('etag') },
    });
    expect(repeat.status).toBe(304);

    for (const other of [
      await app.anonymous.get({ query: feed.query }),
      await app.anonymous.post({ ...feed, extensions: JSON.parse(feed.extensions) }),
      await app.anonymous.get(feed, { 'graphql-cost': 'explain' }),
      await (await app.member()).get(feed),
      await (await app.partner()).get(feed),
      await app.anonymous.get(persisted('{ rateLimit { remaining } }')),
      await app.anonymous.get(persisted('{ node(id: "pub_1") { ... on Post { liked: viewerHasLiked } } }')),
      await app.anonymous.get(persisted('{ post(id: "nonsense") { body } }')),
    ]) {
      expect([other.headers.get('cache-control'), other.headers.has('ratelimit')]).toEqual([
        'private, no-store',
        true,
      ]);
    }
  });
});

describe('a deprecation', () => {
  const link = 'https://example.com/changes';
  const past = { since: '2020-01-01', sunset: '2020-06-01', link };
  const app = appForSuite({
    policy: {
      deprecations: {
        'Post.score': past,
        '/v1/posts/:id': past,
        '/v1/users/:id': { ...past, sunset: '2200-01-01' },
      },
    },
  });
  const noticeIn = ({ headers }) => ['deprecation', 'sunset', 'link'].map((name) => headers.get(name));

  test('of a field is announced, outlasts its sunset, and shows who uses it', async () => {
    const [partner, quiet] = [await app.partner(), await app.partner()];
    const used = await partner.query('{ node(id: "pub_1") { ... on Post { score } } }');
    expect([used.code, ...noticeIn(used)]).toEqual([
      undefined,
      '@1577836800',
      'Mon, 01 Jun 2020 00:00:00 GMT',
      `<${link}>; rel="deprecation"`,
    ]);
    const unused = await quiet.query('{ __type(name: "Post") { fields { name } } }');
    expect([unused.text.includes('score'), ...noticeIn(unused)]).toEqual([false, null, null, null]);
    await vi.waitFor(async () => {
      const { deprecations } = await app.admin.data('{ deprecations { name clients { partner { id } } } }');
      expect(deprecations[0]).toEqual({ name: 'Post.score', clients: [{ partner: { id: partner.id } }] });
    });
  });

  test('of a route is announced, and after its sunset the route is gone', async () => {
    const member = await app.member();
    const [user, post] = await Promise.all(
      [`users/${member.id}`, 'posts/pub_1'].map((path) => clientOf(`${app.url}/v1/${path}`).get({})),
    );
    expect([user.status, noticeIn(user)[0]]).toEqual([200, '@1577836800']);
    expect([post.status, post.code, noticeIn(post)[0]]).toEqual([410, 'GONE', '@1577836800']);
  });

  test('needs 90 days of notice, and a name that exists', async () => {
    expect(() =>
      policySchema.parse({ deprecations: { 'Post.score': { ...past, sunset: '2020-03-30' } } }),
    ).toThrow('at least 90 days');
    await expect(appForTest({ policy: { deprecations: { 'Post.scor': past } } })).rejects.toThrow(
      '"Post.scor" is not a field',
    );
  });
});
