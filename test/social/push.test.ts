import { randomUUID } from 'node:crypto';
import { eq, sql } from 'drizzle-orm';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseSocialEnvironment } from '../../src/social/app/environment.ts';
import { devices } from '../../src/social/core/events/tables.ts';
import { apnsPusher } from '../../src/social/feeds/push/apns.ts';
import { fcmPusher } from '../../src/social/feeds/push/fcm.ts';
import { Sessions } from '../../src/social/people/accounts/sessions.ts';
import { block, follow, keyOf, sendMessage } from '../support/actions.ts';
import { appForSuite } from '../support/app.ts';
import { bearer } from '../support/client.ts';
import { fileWith } from '../support/command.ts';
import { programs } from '../support/programs.ts';
import { answers, apnsStandIn, fcmStandIn, recovered } from '../support/push-services.ts';
import { socketTo } from '../support/sockets.ts';

const services = { FCM: await fcmStandIn(), ...(programs.openssl && { APNS: await apnsStandIn() }) };
const pushers = Object.fromEntries(
  Object.entries(services).map(([platform, { pusher }]) => [platform, pusher]),
);
const app = appForSuite({ pushers, hasWorker: false });

const tryToRegister = (member, platform, token) =>
  member.query(`mutation { registerDevice(platform: ${platform}, token: "${token}") }`);

/** A new device of the member's, with a session of its own. */
async function deviceOf(member, platform = 'FCM', token = randomUUID()) {
  const session = member.with(bearer(await new Sessions(app.db).issue(app.db, keyOf(member.id))));
  expect((await tryToRegister(session, platform, token)).error).toBeUndefined();
  return { ...session, token };
}

async function pushesOn(platform = 'FCM') {
  await app.runEarly('push.send');
  return services[platform].pushes.splice(0);
}

describe.for(['FCM', 'APNS'])('through %s', (platform) => {
  test.skipIf(!services[platform])(
    'a notification and a message are pushed, without their content',
    async () => {
      const [member, friend] = [await app.member(), await app.member()];
      const { token } = await deviceOf(member, platform);
      await follow(friend, member);
      expect(await pushesOn(platform)).toEqual([
        { token, text: `${friend.alias} followed you.`, id: expect.stringMatching(/^ntf_\d+$/) },
      ]);
      const id = await sendMessage(friend, member, 'A secret.');
      expect(await pushesOn(platform)).toEqual([{ token, text: `${friend.alias} sent you a message.`, id }]);
    },
  );

  test.skipIf(!services[platform])(
    'a dead registration is removed, and a passing failure is retried',
    async () => {
      const member = await app.member();
      await deviceOf(member, platform, `dead-${randomUUID()}`);
      const { token } = await deviceOf(member, platform, `busy-${randomUUID()}`);
      await sendMessage(await app.member(), member);
      expect(await pushesOn(platform)).toEqual([]);
      const kept = await app.db
        .select()
        .from(devices)
        .where(eq(devices.memberId, keyOf(member.id)));
      expect(kept).toMatchObject([{ pushToken: token }]);
      recovered.add(token);
      expect(await pushesOn(platform)).toMatchObject([{ token }]);
    },
  );
});

const fcm = (status, errorCode, { message, field, headers } = {}) => ({
  platform: 'FCM',
  status,
  headers,
  json: { error: { message, details: [{ errorCode }, { fieldViolations: field && [{ field }] }] } },
});
const apns = (status, reason, token) => ({ platform: 'APNS', status, json: { reason }, token });
const NOT_A_TOKEN = 'The registration token is not a valid FCM registration token';

/** The answers of a member's devices, how many devices are kept, and the least wait before a retry. */
const FAILURES = {
  'an invalid FCM token': [[fcm(400, 'INVALID_ARGUMENT', { message: NOT_A_TOKEN })], 0],
  'an invalid FCM message': [[fcm(400, 'INVALID_ARGUMENT', { field: 'message.data' })], 1],
  "another FCM project's token": [[fcm(403, 'SENDER_ID_MISMATCH')], 1],
  "FCM's quota": [[fcm(429, 'QUOTA_EXCEEDED')], 1, 60],
  "FCM's Retry-After, beside a permanent failure": [
    [fcm(403, 'SENDER_ID_MISMATCH'), fcm(429, 'QUOTA_EXCEEDED', { headers: { 'retry-after': '300' } })],
    2,
    300,
  ],
  'a malformed APNs token': [[apns(400, 'BadDeviceToken', 'z'.repeat(64))], 0],
  "the other APNs environment's token": [[apns(400, 'BadDeviceToken')], 1],
  "another app's APNs token": [[apns(400, 'DeviceTokenNotForTopic')], 1],
  'an outage of APNs': [[apns(503, 'ServiceUnavailable')], 1, 900],
};

for (const [name, [responses, kept, wait]] of Object.entries(FAILURES)) {
  const fate = `${kept ? 'keeps' : 'drops'} the device, and is ${wait ? `retried after ${wait} s` : 'not retried'}`;
  test.skipIf(!services[responses[0].platform])(`${name} ${fate}`, async () => {
    const isPush = sql`data->>'kind' = 'push.send'`;
    onTestFinished(() => app.db.execute(sql`delete from cafesocial_jobs.job where ${isPush}`));
    const member = await app.member();
    for (const { platform, token = randomUUID().replaceAll('-', ''), ...response } of responses)
      answers.set((await deviceOf(member, platform, token)).token, response);
    await sendMessage(await app.member(), member);
    await pushesOn();

    expect(await app.db.$count(devices, eq(devices.memberId, keyOf(member.id)))).toBe(kept);
    const retries = await app.db
      .select({ seconds: sql`extract(epoch from start_after - created_on)`.mapWith(Number) })
      .from(sql`cafesocial_jobs.job`)
      .where(isPush);
    expect(retries.map(({ seconds }) => seconds >= wait)).toEqual(wait ? [true] : []);
  });
}

test.skipIf(!services.APNS)(
  'on an Apple device, a retry replaces the first copy, through either service',
  async () => {
    const member = await app.member();
    await Promise.all([deviceOf(member, 'FCM'), deviceOf(member, 'APNS')]);
    const id = await sendMessage(await app.member(), member);
    for (const platform of ['FCM', 'APNS']) await pushesOn(platform);
    expect(JSON.parse(services.FCM.received.at(-1).body).message.apns.headers['apns-collapse-id']).toBe(id);
    expect(services.APNS.received.at(-1).headers['apns-collapse-id']).toBe(id);
  },
);

test('what reaches an open stream is not pushed', async () => {
  const [member, friend] = [await app.member(), await app.member()];
  await deviceOf(member);
  const socket = socketTo(app, bearer(member.token));
  const streams = ['messageAdded { id }', 'notificationReceived { unreadCount }'].map((field) =>
    socket.subscribe(`subscription { ${field} }`),
  );
  await socket.query('{ conversations { nodes { hasUnread } } }');
  await Promise.all([
    sendMessage(friend, member),
    follow(friend, member),
    ...streams.map(({ next }) => next()),
  ]);
  await vi.waitFor(async () =>
    expect(await app.db.$count(sql`cafesocial_jobs.job`, sql`data->>'kind' = 'push.send'`)).toBe(0),
  );
  expect(await pushesOn()).toEqual([]);
});

test('what has since been read, or hidden by a block, is not pushed', async () => {
  const [member, friend, pest] = [await app.member(), await app.member(), await app.member()];
  await deviceOf(member);
  await member.data(
    `mutation { markMessagesRead(upTo: "${await sendMessage(friend, member)}") { hasUnread } }`,
  );
  await Promise.all([sendMessage(pest, member), follow(pest, member)]);
  await block(member, pest);
  expect(await pushesOn()).toEqual([]);
});

test('a device stops when it logs out, unregisters, or passes to another member', async () => {
  const [member, other] = [await app.member(), await app.member()];
  await (await deviceOf(member)).data('mutation { logOut }');
  await (await deviceOf(member)).data('mutation { unregisterDevice }');
  await deviceOf(other, 'FCM', (await deviceOf(member)).token);
  const { token } = await deviceOf(member);
  await sendMessage(other, member);
  expect(await pushesOn()).toMatchObject([{ token }]);
});

test('a token that is not one is refused', async () => {
  const { error } = await tryToRegister(await app.member(), 'FCM', '../../3/device/another-token');
  expect(error.extensions).toEqual({ code: 'BAD_USER_INPUT', field: 'token' });
});

test('a key that is not one, or a missing variable, stops the start and is named', async () => {
  const account = fileWith({ project_id: 'a', client_email: 'a', private_key: 'a' });
  await expect(fcmPusher(account)).rejects.toThrow(/private_key.*is not an RSA private key/);
  const settings = { keyFile: account, keyId: 'a', teamId: 'a', topic: 'a' };
  await expect(apnsPusher(settings, { address: '127.0.0.1' })).rejects.toThrow('is not an APNs signing key');
  expect(() => parseSocialEnvironment({ APNS_KEY_FILE: account })).toThrow(
    /APNS_TOPIC.*is needed with APNS_KEY_FILE/,
  );
});
