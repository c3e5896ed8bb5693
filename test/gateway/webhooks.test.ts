import { sql } from 'drizzle-orm';
import { Webhook } from 'standardwebhooks';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { isPublicAddress } from '../../src/control-plane/webhooks/addresses.ts';
import { endpoints } from '../../src/control-plane/webhooks/tables.ts';
import { importCoffees } from '../../src/social/content/coffees/commands.ts';
import { posts } from '../../src/social/core/tables/content.ts';
import { hashPassword } from '../../src/social/people/accounts/passwords.ts';
import { keyOf, publish } from '../support/actions.ts';
import { ADMIN_TOKEN } from '../support/admin.ts';
import { appForSuite, appForTest, ROOMY_POLICY } from '../support/app.ts';
import { MODERATOR } from '../support/cast.ts';
import { times } from '../support/client.ts';
import { cafesocial, fileWith } from '../support/command.ts';
import { runHere } from '../support/command-here.ts';
import { edit } from '../support/moderation.ts';
import { programs } from '../support/programs.ts';
import { standIn } from '../support/stand-ins.ts';

const receiver = await standIn();
const webhooks = { allowPrivateAddresses: true };
const moderation = { rules: [{ words: ['doubtful'], score: 0.5 }] };
const app = appForSuite({ policy: { ...ROOMY_POLICY, webhooks, moderation }, hasWorker: false });
const DELIVER = 'webhooks.deliver';
const isDelivery = sql`data->>'kind' = ${DELIVER}`;

let author;
beforeAll(() =>
  importCoffees(app.db, [{ id: 'caf_1', name: 'Geisha', origin: null, shopUrl: 'https://example.com' }]),
);
beforeEach(async () => {
  await app.db.delete(endpoints);
  await app.db.execute(sql`delete from cafesocial_jobs.job`);
  Object.assign(receiver, { received: [], answer: () => ({}) });
  author = await app.member();
});

async function tryToRegister(input, at = app) {
  const mutation = `mutation ($partnerId: ID!, $url: String!, $events: [String!], $scoreAbove: Int) {
    endpoint: createWebhookEndpoint(partnerId: $partnerId, url: $url, events: $events, scoreAbove: $scoreAbove) { id secret } }`;
  return at.admin.query(mutation, { partnerId: (await at.partner()).id, url: receiver.url, ...input });
}
const register = async (...given) => (await tryToRegister(...given)).data.endpoint;
const logOf = async ({ id }, at = app) =>
  (await at.admin.data(`{ webhookDeliveries(endpointId: "${id}") { id state attempts lastOutcome } }`))
    .webhookDeliveries;
const resend = ({ id }) => app.admin.query(`mutation { resendWebhookDelivery(id: "${id}") { state } }`);
const setPrivate = (isPrivate) =>
  author.data(`mutation { updateProfile(input: { isPrivate: ${isPrivate} }) { id } }`);

/** Takes what the receiver has got, as a partner would verify it. */
const verified = ({ secret }) =>
  receiver.received.splice(0).map(({ body, headers }) => new Webhook(secret).verify(body, headers));

async function newsFor(endpoint) {
  await app.runJobs();
  return verified(endpoint)
    .map(({ type, data }) => `${type} ${data.id}`)
    .sort();
}

test('a delivery is signed, logged, and can be sent again under the same id', async () => {
  const endpoint = await register();
  const id = await publish(author, 'Good.', { coffeeId: 'caf_1', score: 91 });
  await app.runJobs();
  const [delivery] = await logOf(endpoint);
  expect(delivery).toMatchObject({ state: 'DELIVERED', attempts: 1, lastOutcome: '200' });
  await resend(delivery);
  await app.runJobs();

  const [first, second] = receiver.received;
  expect(second.headers['webhook-id']).toBe(first.headers['webhook-id']);
  expect(() => new Webhook(endpoint.secret).verify(first.body.replace('91', '99'), first.headers)).toThrow();
  const data = { id, authorId: author.id, coffeeId: 'caf_1', score: 91 };
  expect(verified(endpoint)).toEqual(
    times(2, () => ({ type: 'post.published', timestamp: expect.any(String), data })),
  );
  expect(JSON.stringify(app.logs)).not.toContain(endpoint.secret);
});

test('only published posts of public profiles are told of, and each way of removing one', async () => {
  const endpoint = await register();
  const [moderator, closed] = [
    await app.member(undefined, MODERATOR),
    await app.member(undefined, { isPrivate: true }),
  ];
  await closed.data(`mutation { deletePost(id: "${await publish(closed)}") }`);
  await author.data(`mutation { deletePost(id: "${await publish(author, 'doubtful')}") }`);
  const ids = await Promise.all(times(3, () => publish(author)));
  expect(await newsFor(endpoint)).toEqual(ids.map((id) => `post.published ${id}`).sort());

  await author.data(`mutation { deletePost(id: "${ids[0]}") }`);
  await moderator.data(`mutation { takeDown(id: "${ids[1]}", reason: "No.") }`);
  await edit(author, ids[2], { body: 'doubtful' });
  expect(await newsFor(endpoint)).toEqual(ids.map((id) => `post.removed ${id}`).sort());
});

test('partners follow a profile that turns private, public, suspended, reinstated and deleted', async () => {
  author = await app.member(undefined, { passwordHash: await hashPassword('a password') });
  const [id, moderator] = [await publish(author), await app.member(undefined, MODERATOR)];
  const endpoint = await register();
  const act = (name) => moderator.data(`mutation { ${name}Member(userId: "${author.id}", reason: "So.") }`);
  for (const [change, type] of [
    [() => setPrivate(true), 'removed'],
    [() => setPrivate(false), 'published'],
    [() => setPrivate(true).then(() => setPrivate(false)), 'published'],
    [() => act('suspend'), 'removed'],
    [() => act('reinstate'), 'published'],
    [() => author.data('mutation { deleteAccount(password: "a password") }'), 'removed'],
  ]) {
    await change();
    expect(await newsFor(endpoint)).toEqual([`post.${type} ${id}`]);
  }
});

test('with the jobs behind, a withdrawal names every public post, and no private one', async () => {
  const endpoint = await register();
  const row = { authorId: keyOf(author.id), body: 'Old.', search: '', publishedAt: new Date(0) };
  const old = await app.db
    .insert(posts)
    .values(times(55, () => row))
    .returning();
  const deleted = await publish(author);
  await newsFor(endpoint);

  await setPrivate(true);
  await publish(author, 'In private.');
  await author.data(`mutation { deletePost(id: "${deleted}") }`);
  const ids = [deleted, ...old.map(({ id }) => `pub_${id}`)];
  expect(await newsFor(endpoint)).toEqual(ids.map((id) => `post.removed ${id}`).sort());
});

test('an endpoint may want only catalogue coffees above a score, or only one event', async () => {
  const endpoint = await register({ scoreAbove: 90 });
  const removals = await register({ events: ['post.removed'] });
  for (const details of [{ score: 99 }, { coffeeId: 'caf_1' }, { coffeeId: 'caf_1', score: 90 }])
    await publish(author, 'Not it.', details);
  const id = await publish(author, 'It.', { coffeeId: 'caf_1', score: 91 });
  expect(await newsFor(endpoint)).toEqual([`post.published ${id}`]);

  await edit(author, id, { score: 10 });
  await author.data(`mutation { deletePost(id: "${id}") }`);
  expect([(await logOf(endpoint)).length, (await logOf(removals)).length]).toEqual([3, 1]);
});

test("an edit that lifts a post above an endpoint's score tells that endpoint, once", async () => {
  const events = ['post.published', 'post.removed'];
  const [choosy, all] = [await register({ scoreAbove: 90, events }), await register({ events })];
  const id = await publish(author, 'Better today.', { coffeeId: 'caf_1', score: 80 });
  for (const score of [85, 95, 99]) await edit(author, id, { score });
  expect([(await logOf(choosy)).length, (await logOf(all)).length]).toEqual([1, 1]);
});

test('an edit of a public post is told of, and no other edit', async () => {
  const closed = await app.member(undefined, { isPrivate: true });
  const [id, hidden, inReview] = [
    await publish(author),
    await publish(closed),
    await publish(author, 'doubtful'),
  ];
  const endpoint = await register();
  await edit(closed, hidden, { body: 'Changed.' });
  await edit(author, inReview, { score: 50 });
  await edit(author, id, {});
  expect(await newsFor(endpoint)).toEqual([]);

  for (const input of [{ body: 'Changed.' }, { score: 50 }, { brewMethod: 'V60' }]) {
    await edit(author, id, input);
    expect(await newsFor(endpoint)).toEqual([`post.edited ${id}`]);
  }
  await edit(author, inReview, { body: 'Fine.', score: 60 });
  expect(await newsFor(endpoint)).toEqual([`post.published ${inReview}`]);
});

test('an endpoint with a score gets the edits of the posts that it was sent, and is sent each post once', async () => {
  const endpoint = await register({ scoreAbove: 90 });
  const id = await publish(author, 'Fair.', { coffeeId: 'caf_1', score: 80 });
  for (const [score, types] of [
    [85, []],
    [95, ['edited', 'published']],
    [99, ['edited']],
    [10, ['edited']],
  ]) {
    await edit(author, id, { score });
    expect(await newsFor(endpoint)).toEqual(types.map((type) => `post.${type} ${id}`));
  }
});

test('a failure or a redirect is retried with backoff, for a day', async () => {
  const endpoint = await register();
  receiver.answer = () => ({ status: 307, headers: { location: `${receiver.url}/elsewhere` } });
  await publish(author);
  for (const seconds of [5, 10, 20]) {
    await app.runEarly(DELIVER);
    const wait = sql`extract(epoch from start_after - created_on)`.mapWith(Number);
    const [next] = await app.db.select({ wait }).from(sql`cafesocial_jobs.job`).where(isDelivery);
    expect(Math.abs(next.wait / seconds - 1)).toBeLessThan(0.3);
  }
  for (const [hours, state] of [
    [23.9, 'PENDING'],
    [24, 'FAILED'],
  ]) {
    const since = String(Math.round(Date.now() - hours * 3_600_000));
    await app.db.execute(sql`update cafesocial_jobs.job
      set data = jsonb_set(data, '{payload,since}', to_jsonb(${since}::bigint)) where ${isDelivery}`);
    await app.runEarly(DELIVER);
    expect(await logOf(endpoint)).toMatchObject([{ state, lastOutcome: '307' }]);
  }
  expect(await app.runEarly(DELIVER)).toBe(0);
  expect(receiver.received.map(({ path }) => path)).toEqual(times(5, () => '/'));
});

test.for([
  [503, () => '600', 600],
  [429, () => new Date(Date.now() + 900_000).toUTCString(), 900],
  [503, () => '9'.repeat(30), 86_400],
  [429, () => 'soon', 60],
  [502, () => undefined, 60],
])('a receiver that answers %i can ask for time (%#)', async ([status, retryAfter, seconds]) => {
  await register();
  receiver.answer = () => ({ status, headers: retryAfter() && { 'retry-after': retryAfter() } });
  await publish(author);
  await app.runJobs();
  const wait = sql`extract(epoch from start_after - created_on)`.mapWith(Number);
  const [next] = await app.db.select({ wait }).from(sql`cafesocial_jobs.job`).where(isDelivery);
  expect(next.wait / seconds).toBeGreaterThan(0.95);
  expect(next.wait / seconds).toBeLessThan(1.3);
});

test('a delivery names its sender, and gives the receiver 15 seconds', async () => {
  const timeout = vi.spyOn(AbortSignal, 'timeout');
  onTestFinished(() => timeout.mockRestore());
  await register();
  await publish(author);
  await app.runJobs();
  expect(receiver.received[0].headers['user-agent']).toBe('cafesocial-gateway');
  expect(timeout).toHaveBeenCalledWith(15_000);
});

test('410 disables the endpoint, until an operator enables it', async () => {
  const endpoint = await register();
  receiver.answer = () => ({ status: 410 });
  const id = await publish(author);
  await newsFor(endpoint);
  await publish(author);
  const log = await logOf(endpoint);
  expect(log).toMatchObject([{ state: 'FAILED', lastOutcome: '410' }]);
  expect((await resend(log[0])).error.message).toBe('Its endpoint is disabled. Enable it first.');

  await app.admin.data(
    `mutation { setWebhookEndpointEnabled(id: "${endpoint.id}", isEnabled: true) { id } }`,
  );
  await resend(log[0]);
  expect(await newsFor(endpoint)).toEqual([`post.published ${id}`]);
});

test.skipIf(!programs.postgres)(
  'a receiver that comes back gets every event, though the worker was killed',
  async () => {
    const endpoint = await register();
    await receiver.stop();
    const ids = await Promise.all(times(3, () => publish(author)));
    await app.runJobs();
    expect(await logOf(endpoint)).toMatchObject(
      times(3, () => ({ lastOutcome: expect.stringContaining('ECONNREFUSED') })),
    );

    // The worker dies with a delivery in its hands, which the receiver never takes.
    receiver.answer = () => new Promise(() => {});
    await receiver.start();
    ids.push(await publish(author));
    const worker = cafesocial(['worker'], { ...app.variables, CONFIG_FILE: fileWith({ webhooks }) });
    onTestFinished(() => worker.end());
    await vi.waitFor(() => expect(receiver.received).not.toHaveLength(0), 30_000);
    await worker.end('SIGKILL');

    Object.assign(receiver, { received: [], answer: () => ({}) });
    await app.db.execute(sql`update cafesocial_jobs.job set started_on = now() - interval '3 minutes'`);
    await app.stores.jobs.boss.maintain();
    await app.runEarly(DELIVER);
    expect(await newsFor(endpoint)).toEqual(ids.map((id) => `post.published ${id}`).sort());
    expect(await logOf(endpoint)).toMatchObject(times(4, () => ({ state: 'DELIVERED' })));
  },
);

test.for([
  [{ url: 'ftp://127.0.0.1/' }, 'url'],
  [{ url: 'http://me:secret@127.0.0.1/' }, 'url'],
  [{ events: ['post.liked'] }, 'events'],
  [{ scoreAbove: 100 }, 'scoreAbove'],
])('an endpoint with %j is refused', async ([input, field]) => {
  expect((await tryToRegister(input)).error.extensions).toEqual({ code: 'BAD_USER_INPUT', field });
});

test('an operator manages endpoints by command', async () => {
  const command = async (line) =>
    (await runHere(['webhooks', ...line.split(' '), '--url', app.url], { ADMIN_TOKEN })).output;
  const created = await command(`create ${(await app.partner()).id} ${receiver.url} --score-above 85`);
  const [, id, secret] = /Created (whk_\d+).*(whsec_\S+)/s.exec(created);
  const postId = await publish(author, 'Good.', { coffeeId: 'caf_1', score: 86 });
  expect(await newsFor({ secret })).toEqual([`post.published ${postId}`]);
  const [listed, log] = [await command('list'), await command(`deliveries ${id}`)];
  expect(listed).toMatch(/^whk_\d+ +prt_\d+ +http\S+ +post.published,post.removed,post.edited +85 +yes$/m);
  expect(log).toMatch(/^dlv_\d+ .* post.published +pub_\d+ +delivered +1 +200$/m);
  expect(await command(`resend ${/dlv_\d+/.exec(log)}`)).toContain('pending');
  expect(await command(`delete ${id}`)).toContain(`Deleted ${id}.`);
  expect(await newsFor({ secret })).toEqual([]);
});

describe('the address rule', () => {
  test('only a public address passes, in whatever notation', () => {
    const isPublic = ['8.8.8.8', '172.32.0.1', '2606:4700::1111', '::ffff:8.8.8.8'];
    const isNot =
      `127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 192.0.0.8
      198.18.0.1 224.0.0.1 255.255.255.255 2130706433 0x7f.1 :: ::1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::10.0.0.1 fe80::1
      fe80::1%eth0 fc00::1 fec0::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: 2001::1 2001:db8::1 nonsense`.split(
        /\s+/,
      );
    expect([...isPublic, ...isNot].filter(isPublicAddress)).toEqual(isPublic);
  });

  test('by default, the loopback receiver is refused as it is connected to, by any name', async () => {
    const strict = await appForTest({ hasWorker: false });
    const hosts = ['127.0.0.1', 'localhost', '2130706433', '[::ffff:127.0.0.1]'];
    const added = await Promise.all(
      hosts.map((host) => register({ url: `http://${host}:${receiver.port}` }, strict)),
    );
    await publish(await strict.member());
    await strict.runJobs();
    for (const endpoint of added) {
      expect(await logOf(endpoint, strict)).toMatchObject([
        { lastOutcome: 'The address is not public. To allow it, set webhooks.allowPrivateAddresses.' },
      ]);
    }
    expect(receiver.received).toEqual([]);
  });
});
