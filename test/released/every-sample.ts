import { strFromU8, unzipSync } from 'fflate';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { idsOf, publish } from '../support/actions.ts';
import { bearer, clientOf, times } from '../support/client.ts';
import { fileWith, serveForSuite } from '../support/command.ts';
import { download, photoOf } from '../support/photos.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';
import { standIn } from '../support/stand-ins.ts';
import { sampleOf } from './load.ts';

export const PATIENTLY = { timeout: 30_000 };
const LOG_IN = 'mutation ($input: LogInInput!) { logIn(input: $input) { user { id } } }';

/**
 * Opens a release's sample on PostgreSQL with Redis, and on the embedded database, and tests what every sample holds.
 * `inDatabase` and `inRedis` add the release's own tests, which run after those.
 */
export async function testSample(release, { policy, unreadNotifications, inDatabase, inRedis }) {
  const receiver = await standIn();
  const CONFIG_FILE = fileWith({ webhooks: { allowPrivateAddresses: true }, ...policy });

  function opened(path, load) {
    const sample = sampleOf(release, receiver.url + path);
    const [gateway] = serveForSuite(1, async () => ({ ...(await load(sample)), CONFIG_FILE }));
    const it = {
      gateway,
      sample,
      as: (name) => gateway.anonymous.with(bearer(sample.tokens[name])),
      admin: (query) => clientOf(`${gateway.adminUrl}/admin/graphql`, bearer(sample.adminToken)).data(query),
      sentTo: (endpoint) => receiver.received.find((request) => request.path === path + endpoint),
    };
    testDatabaseAndFiles(it, unreadNotifications);
    return it;
  }

  describe.skipIf(!programs.postgres || !programs.redis)(
    `what ${release} stored in PostgreSQL and Redis`,
    () => {
      const variables = {};
      let redis;
      beforeAll(async () => {
        redis = await startRedis();
      });
      afterAll(() => redis.stop());
      const it = opened('/servers', async (sample) =>
        Object.assign(variables, await sample.loadIntoServers(redis)),
      );
      testRedis(it);
      inDatabase(it);
      inRedis?.({ ...it, variables });
    },
  );

  describe(`what ${release} stored in DATA_DIR`, () => {
    let loaded;
    const it = opened('/embedded', async (sample) => {
      loaded = await sample.loadIntoDataDir();
      // With no ADMIN_TOKEN, the gateway must use the one in the folder.
      return { ...loaded.variables, ADMIN_TOKEN: undefined };
    });
    const { gateway, sample } = it;
    inDatabase(it);

    // The sample is SQL, but a real DATA_DIR holds a cluster's files, which no other version of the format can open.
    test('PGlite has the same format on disk', () => {
      expect(loaded.cluster).toEqual(sample.cluster);
    });

    test("GraphiQL offers the demo member's old password, and it works", async () => {
      const page = await (await fetch(gateway.endpoint, { headers: { accept: 'text/html' } })).text();
      expect(page).toContain(sample.demo.password);
      expect((await gateway.anonymous.data(LOG_IN, { input: sample.demo })).logIn.user.id).toBe('usr_10');
    });
  });
}

function testDatabaseAndFiles({ gateway, sample, as, admin, sentTo }, unreadNotifications) {
  test('the admin token works, and the partner has its overrides and its usage', async () => {
    expect(
      await admin(`{ partner(id: "prt_1") { plan { name capacity maxQueryCost dailyQuota } apiKeys { label } }
        usage(clientId: "prt_1", from: "2000-01-01", to: "2200-01-01") { byOperation { operationName requests points } } }`),
    ).toEqual({
      partner: {
        plan: { name: 'free', capacity: 500, maxQueryCost: 400, dailyQuota: 9000 },
        apiKeys: [{ label: 'test data' }],
      },
      usage: { byOperation: [{ operationName: 'Feed', requests: 3, points: 15 }] },
    });
  });

  test('tokens, passwords and the API key work', async () => {
    expect(await as('ana').data('{ viewer { alias } }')).toEqual({ viewer: { alias: 'test_ana' } });
    const input = { email: 'bruno@example.com', password: sample.password };
    expect((await gateway.anonymous.data(LOG_IN, { input })).logIn.user.id).toBe('usr_9');
    const estimate = { 'x-api-key': sample.apiKey, 'graphql-cost': 'estimate' };
    const { cost } = await gateway.anonymous.query('{ __typename }', {}, estimate);
    expect(cost.throttleStatus.maximumAvailable).toBe(500);
  });

  test('a post has its likes, comments and hashtags, and is found by search', async () => {
    expect(
      await as(
        'bruno',
      ).data(`{ searchPosts(text: "limon", first: 2) { nodes { id body likeCount viewerHasLiked hashtags
        author { followerCount } comments { nodes { body } } } } }`),
    ).toEqual({
      searchPosts: {
        nodes: [
          {
            ...sample.idempotent.data.createPost,
            likeCount: 1,
            viewerHasLiked: true,
            hashtags: ['café'],
            author: { followerCount: 1 },
            comments: { nodes: [{ body: 'A test comment.' }] },
          },
        ],
      },
    });
  });

  test('the feed of changes starts with the public posts', () =>
    vi.waitFor(async () => {
      const { postChanges, publicPosts } = await gateway.anonymous.data(
        '{ postChanges(first: 100) { nodes { id: postId } } publicPosts(first: 100) { nodes { id } } }',
      );
      expect(postChanges.nodes).not.toEqual([]);
      expect(postChanges.nodes).toEqual(publicPosts.nodes.reverse());
    }, PATIENTLY));

  test('notifications, messages and photos are there', async () => {
    const { unreadNotificationCount, conversations } = await as('ana').data(
      '{ unreadNotificationCount conversations(first: 2) { nodes { messages { nodes { body } } } } }',
    );
    expect(unreadNotificationCount).toBe(unreadNotifications);
    expect(conversations.nodes).toEqual([{ messages: { nodes: [{ body: 'A test message.' }] } }]);
    const { url } = await photoOf(gateway.anonymous, 'usr_8');
    expect((await download(url)).toString('latin1')).toMatch(/^RIFF.{4}WEBP/s);
  });

  test('a repeated mutation gets its saved result', async () => {
    const { key, query, data } = sample.idempotent;
    const repeat = await as('ana').query(query, {}, { 'idempotency-key': key });
    expect([repeat.headers.get('idempotent-replayed'), repeat.data]).toEqual(['true', data]);
  });

  test('the waiting webhook is sent, signed with the old secret', async () => {
    const { body, headers } = await vi.waitUntil(() => sentTo('/hook'), PATIENTLY);
    expect(new Webhook(sample.webhookSecret).verify(body, headers)).toMatchObject({
      type: 'post.published',
      data: { id: 'pub_2' },
    });
  });

  test('the waiting export is written', async () => {
    const url = await vi.waitUntil(
      async () => (await as('bruno').data('{ dataExport(id: "exp_1") { url } }')).dataExport.url,
      PATIENTLY,
    );
    const files = Object.values(unzipSync(await download(url)));
    expect(files.map((file) => strFromU8(file)).join()).toContain('A test comment.');
  });

  test('a new post gets the next id, and joins the old ones in a timeline', async () => {
    expect(await publish(as('ana'))).toBe('pub_3');
    const { timeline } = await as('bruno').data('{ timeline { nodes { id } } }');
    expect(idsOf(timeline)).toEqual(['pub_3', 'pub_2', 'pub_1']);
  });
}

function testRedis({ gateway, sample }) {
  test("a query runs by its hash, and is charged to what was left of the partner's bucket and quota", async () => {
    const extensions = { persistedQuery: { version: 1, sha256Hash: sample.queryHash } };
    const { data, cost } = await gateway.anonymous.post({ extensions }, { 'x-api-key': sample.apiKey });
    expect(idsOf(data.publicPosts)).toContain('pub_1');
    // The sample had 15 points spent, and the estimate above cost 1.
    const spent = 15 + 1 + cost.charged;
    expect([cost.throttleStatus.currentlyAvailable, cost.daily.remaining]).toEqual([
      500 - spent,
      9000 - spent,
    ]);
  });

  test('a field limit that was used up still is', async () => {
    const bruno = gateway.anonymous.with(bearer(sample.tokens.bruno));
    expect((await bruno.query('mutation { requestDataExport { id } }')).error.extensions).toMatchObject({
      code: 'RATE_LIMITED',
      budget: 'Mutation.requestDataExport',
    });
  });

  test('wrong passwords still count', async () => {
    const input = { email: 'nobody@example.com', password: 'another wrong password' };
    const responses = await Promise.all(times(2, () => gateway.anonymous.query(LOG_IN, { input })));
    expect(responses.filter(({ code }) => code === 'LOGIN_THROTTLED')).toHaveLength(1);
  });
}
