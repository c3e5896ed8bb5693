import { eq, sql } from 'drizzle-orm';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { recordChanges } from '../../src/social/content/changes/commands.ts';
import { encodeCursor } from '../../src/social/core/paging/cursor.ts';
import { postChanges, posts } from '../../src/social/core/tables/content.ts';
import { hashPassword } from '../../src/social/people/accounts/passwords.ts';
import { keyOf, publish } from '../support/actions.ts';
import { appForTest, ROOMY_POLICY } from '../support/app.ts';
import { MODERATOR } from '../support/cast.ts';
import { times } from '../support/client.ts';
import { edit } from '../support/moderation.ts';
import { programs } from '../support/programs.ts';

const DATABASES = programs.postgres ? ['PGlite', 'PostgreSQL'] : ['PGlite'];
const CHANGES = `query ($after: String, $first: Int) { postChanges(first: $first, after: $after) {
  nodes { kind postId post { body score } } pageInfo { hasNextPage endCursor } } }`;

/** A partner's copy of the public posts, which reads nothing but the feed. */
function mirrorOf(client, first = 7) {
  const mirror = {
    posts: {},
    after: null,
    /** Resolves with the changes that it read. */
    async catchUp() {
      const { nodes, pageInfo } = (await client.data(CHANGES, { first, after: mirror.after })).postChanges;
      for (const { postId, post } of nodes) {
        if (post) mirror.posts[postId] = post;
        else delete mirror.posts[postId];
      }
      mirror.after = pageInfo.endCursor ?? mirror.after;
      const read = nodes.map(({ kind, postId }) => `${kind} ${postId}`);
      return pageInfo.hasNextPage ? [...read, ...(await mirror.catchUp())] : read;
    },
  };
  return mirror;
}

async function publicPosts(client, after = null) {
  const query = `query ($after: String) { publicPosts(first: 100, after: $after) {
    nodes { id body score } pageInfo { hasNextPage endCursor } } }`;
  const { nodes, pageInfo } = (await client.data(query, { after })).publicPosts;
  const rest = pageInfo.hasNextPage && (await publicPosts(client, pageInfo.endCursor));
  return { ...Object.fromEntries(nodes.map(({ id, ...post }) => [id, post])), ...rest };
}

const setPrivate = (member, isPrivate) =>
  member.query(`mutation { updateProfile(input: { isPrivate: ${isPrivate} }) { id } }`);
const remove = (member, id) => member.query(`mutation { deletePost(id: "${id}") }`);
const rowOf = (author) => ({ authorId: keyOf(author.id), body: 'Inserted.', search: '' });

test.for(DATABASES)(
  'on %s, a mirror equals the public posts after a random run of concurrent writes',
  { timeout: 240_000 },
  async (database) => {
    const policy = { ...ROOMY_POLICY, moderation: { rules: [{ words: ['doubtful'], score: 0.5 }] } };
    const app = await appForTest({ database, policy });
    // A second worker, so that the feed's own jobs race too.
    if (database === 'PostgreSQL') await appForTest({ env: app.variables, policy });
    const passwordHash = await hashPassword('a password');
    const authors = await Promise.all(
      times(6, async () => ({ ...(await app.member(undefined, { passwordHash })), posts: [] })),
    );
    const moderator = await app.member(undefined, MODERATOR);
    const moderate = (name, author) =>
      moderator.query(`mutation { ${name}(userId: "${author.id}", reason: "So.") }`);
    const update = (author, id, input) =>
      author.query(`mutation { updatePost(id: "${id}", input: { ${input} }) { id } }`);
    const ACTIONS = {
      async publish(author, _, n) {
        const response = await author.query(`mutation { createPost(input: { body: "Post ${n}" }) { id } }`);
        if (response.data?.createPost) author.posts.push(response.data.createPost.id);
        return response;
      },
      reword: (author, id, n) => update(author, id, `body: "${n % 5 === 0 ? 'doubtful' : 'Edit'} ${n}"`),
      rescore: (author, id, n) => update(author, id, `score: ${n % 100}`),
      remove,
      takeDown: (_, id) => moderator.query(`mutation { takeDown(id: "${id}", reason: "No.") }`),
      privacy: (author, _, n) => setPrivate(author, n % 3 === 0),
      suspend: (author, _, n) => moderate(n % 4 === 0 ? 'suspendMember' : 'reinstateMember', author),
    };
    const action = fc.constantFrom(
      ...Object.keys(ACTIONS),
      'publish',
      'publish',
      'publish',
      'reword',
      'privacy',
    );
    const script = fc.array(fc.tuple(action, fc.nat(5), fc.noBias(fc.nat(9999))), {
      minLength: 12,
      maxLength: 12,
    });
    const rounds = fc.sample(fc.noBias(fc.array(script, { minLength: 5, maxLength: 5 })), {
      seed: Number(process.env.FUZZ_SEED ?? 1),
      numRuns: 3,
    });

    const mirror = mirrorOf(app.anonymous);
    const [succeeded, kinds] = [new Set(), new Set()];
    async function run(steps) {
      for (const [name, who, n] of steps) {
        const author = authors[who];
        const { status, code } = await ACTIONS[name](
          author,
          author.posts[n % author.posts.length] ?? 'pub_0',
          n,
        );
        expect(status).toBeLessThan(500);
        if (!code) succeeded.add(name);
      }
    }
    for (const [round, scripts] of rounds.entries()) {
      const writes = scripts.map(run);
      if (round === 2) {
        const leaver = await app.member(undefined, { passwordHash });
        await Promise.all(times(7, () => publish(leaver)));
        writes.push(leaver.data('mutation { deleteAccount(password: "a password") }'));
      }
      let isWriting = true;
      const written = Promise.all(writes)
        .then(app.jobsDone)
        .finally(() => {
          isWriting = false;
        });
      while (isWriting) for (const change of await mirror.catchUp()) kinds.add(change.split(' ')[0]);
      await written;
      await mirror.catchUp();
      expect(mirror.posts).toEqual(await publicPosts(app.anonymous));
    }

    const latecomer = mirrorOf(app.anonymous);
    await latecomer.catchUp();
    expect(latecomer.posts).toEqual(mirror.posts);
    expect([succeeded, kinds]).toEqual([
      new Set(Object.keys(ACTIONS)),
      new Set(['PUBLISHED', 'EDITED', 'REMOVED']),
    ]);
  },
);

test.skipIf(!programs.postgres)('a change that commits late is not left behind the cursor', async () => {
  const app = await appForTest();
  const author = await app.member();
  await app.jobsDone();
  const [slow] = await app.db.insert(posts).values(rowOf(author)).returning();
  const mirror = mirrorOf(app.anonymous);

  let quick;
  await app.db.transaction(async (tx) => {
    await recordChanges(tx, [slow.id]);
    quick = await publish(author);
    const isWaiting = sql`wait_event = 'advisory' and datname = current_database()`;
    await vi.waitFor(
      async () => expect(await app.db.$count(sql`pg_stat_activity`, isWaiting)).toBe(1),
      20_000,
    );
    expect(await mirror.catchUp()).toEqual([]);
  });
  await app.jobsDone();
  expect(await mirror.catchUp()).toEqual([`PUBLISHED pub_${slow.id}`, `PUBLISHED ${quick}`]);
});

test('a post is listed once, by its last change, and a private post never', async () => {
  const app = await appForTest({ hasWorker: false });
  const [author, closed] = [await app.member(), await app.member(undefined, { isPrivate: true })];
  const [first, second] = [await publish(author), await publish(author)];
  await remove(closed, await publish(closed));
  const mirror = mirrorOf(app.anonymous);
  const news = () => app.runJobs().then(mirror.catchUp);
  expect(await news()).toEqual([`PUBLISHED ${first}`, `PUBLISHED ${second}`]);

  await remove(author, second);
  for (const score of [1, 2]) await edit(author, first, { score });
  expect(await news()).toEqual([`REMOVED ${second}`, `EDITED ${first}`]);
  expect(await news()).toEqual([]);

  // A reader passes the post while it is hidden, and it is public again before any job runs.
  const third = await publish(closed);
  await setPrivate(closed, false);
  await app.runJobs();
  await setPrivate(author, true);
  const passer = mirrorOf(app.anonymous);
  expect(await passer.catchUp()).toEqual([`REMOVED ${second}`, `PUBLISHED ${third}`]);
  await setPrivate(author, false);
  await app.runJobs();
  expect(await passer.catchUp()).toEqual([`EDITED ${first}`]);
});

test('every post of a prolific member is removed with their account, and nothing names them', async () => {
  const app = await appForTest({ hasWorker: false });
  const author = await app.member(undefined, { passwordHash: await hashPassword('a password') });
  await app.db.insert(posts).values(times(205, () => rowOf(author)));
  await app.runNow('post-changes.repair-posts');
  const mirror = mirrorOf(app.anonymous, 100);
  expect(await mirror.catchUp()).toHaveLength(205);

  await author.data('mutation { deleteAccount(password: "a password") }');
  await app.runJobs();
  await mirror.catchUp();
  expect([
    mirror.posts,
    await app.db.$count(postChanges, eq(postChanges.authorId, keyOf(author.id))),
  ]).toEqual([{}, 0]);
});

test('the nightly repair records the writes that queued no job, and nothing else', async () => {
  const app = await appForTest({ hasWorker: false });
  const author = await app.member();
  const [, edited, deleted] = [await publish(author), await publish(author), await publish(author)];
  await app.runJobs();
  const mirror = mirrorOf(app.anonymous);
  await mirror.catchUp();
  await app.db
    .update(posts)
    .set({ editedAt: new Date() })
    .where(eq(posts.id, keyOf(edited)));
  await app.db.delete(posts).where(eq(posts.id, keyOf(deleted)));
  for (const part of ['posts', 'feed']) await app.runNow(`post-changes.repair-${part}`);
  expect(await mirror.catchUp()).toEqual([`EDITED ${edited}`, `REMOVED ${deleted}`]);
});

test('a removal is kept for 30 days, and only a cursor that missed it expires', async () => {
  const app = await appForTest({ hasWorker: false });
  const author = await app.member();
  const ids = [await publish(author), await publish(author), await publish(author)];
  await app.runJobs();
  const [behind, current] = [mirrorOf(app.anonymous), mirrorOf(app.anonymous)];
  await behind.catchUp();
  await remove(author, ids.pop());
  await app.runJobs();
  await current.catchUp();
  const codeAfter = async (after) => (await app.anonymous.query(CHANGES, { after })).code;

  for (const [days, code] of [
    [29, undefined],
    [31, 'CURSOR_EXPIRED'],
  ]) {
    await app.db.update(postChanges).set({ changedAt: new Date(Date.now() - days * 86_400_000) });
    await app.runNow('post-changes.expire');
    expect([await codeAfter(behind.after), await codeAfter(current.after)]).toEqual([code, undefined]);
  }
  expect(await mirrorOf(app.anonymous, 1).catchUp()).toEqual(ids.map((id) => `PUBLISHED ${id}`));
  expect(await codeAfter(encodeCursor('post-change', [999, 999]))).toBe('CURSOR_EXPIRED');
  expect(await codeAfter(encodeCursor('post', [1, 1]))).toBe('INVALID_CURSOR');
});
