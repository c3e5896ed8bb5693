import { describe, expect, test, vi } from 'vitest';
import { follow, like, publish, sendMessage } from '../support/actions.ts';
import { appForSuite, appForTest, stillPlan } from '../support/app.ts';
import { bearer } from '../support/client.ts';
import { openEvents } from '../support/events.ts';

const MESSAGES = 'messageAdded(after: "msg_0") { id }';

/** For each subscription, something that `other` does for `member`. It resolves with the id that is signalled. */
const CAUSES = {
  [MESSAGES]: (member, other) => sendMessage(other, member),
  'messageAdded { id }': (member, other) => sendMessage(other, member),
  'timelineUpdated { id: postId }': (_, other) => publish(other),
  async 'notificationReceived { notification { id } }'(member, other) {
    await like(other, await publish(member));
    return (await member.data('{ notifications(first: 1) { nodes { id } } }')).notifications.nodes[0].id;
  },
};

const subscribe = (app, member, field, lastEventId) =>
  openEvents(app.endpoint, `subscription { event: ${field} }`, {
    ...bearer(member.token),
    ...(lastEventId && { 'last-event-id': lastEventId }),
  });
async function nextId(events) {
  const { event } = (await events.next()).data;
  return (event.notification ?? event).id;
}

describe.for(Object.entries(CAUSES))('%s', ([field, cause]) => {
  const app = appForSuite();
  async function disconnect(events) {
    const lastEventId = await events.lastEventId();
    events.close();
    await vi.waitFor(() => expect(app.controlPlane.openStreams()).toBe(0), 5000);
    return lastEventId;
  }

  test('resumes from Last-Event-ID, with nothing missed or repeated', async () => {
    const [member, other] = [await app.member(), await app.member()];
    await follow(member, other);
    const start = await disconnect(await subscribe(app, member, field));
    const missed = [await cause(member, other), await cause(member, other)];

    const events = await subscribe(app, member, field, start);
    expect([events.headers.get('cache-control'), events.headers.has('ratelimit')]).toEqual([
      'private, no-store',
      true,
    ]);
    expect([await nextId(events), await nextId(events)]).toEqual(missed);
    const live = await cause(member, other);
    expect(await nextId(events)).toBe(live);

    const last = await disconnect(events);
    const later = await cause(member, other);
    expect(await nextId(await subscribe(app, member, field, last))).toBe(later);
  });

  test('refuses a Last-Event-ID that it did not send', async () => {
    const events = await subscribe(app, await app.member(), field, 'nonsense');
    expect((await events.next()).errors[0].extensions.field).toBe('Last-Event-ID');
  });
});

test('with the budget spent, a refused event does not move the event id, and typing still arrives for free', async () => {
  const app = await appForTest({ policy: { plans: { member: stillPlan(43) } } });
  const [ana, bea] = [await app.member(), await app.member()];
  const ids = [await sendMessage(bea, ana), await sendMessage(bea, ana)];
  const activity = await subscribe(app, ana, 'conversationActivity { kind }');
  // It leaves 2 points: one to subscribe, and one for the first message.
  await ana.data('{ timeline(first: 39) { pageInfo { hasNextPage } } }');

  const events = await subscribe(app, ana, MESSAGES);
  expect(await nextId(events)).toBe(ids[0]);
  expect((await events.next()).errors[0].extensions.code).toBe('RATE_LIMITED');
  expect(await events.lastEventId()).toBe(ids[0]);

  await bea.data(`mutation { signalTyping(userId: "${ana.id}") }`);
  expect(await activity.next()).toMatchObject({
    data: { event: { kind: 'TYPING' } },
    extensions: { cost: { charged: 0, throttleStatus: { currentlyAvailable: 0 } } },
  });
});

test('pricing.freeEvents must name subscriptions', async () => {
  await expect(appForTest({ policy: { pricing: { freeEvents: ['typing'] } } })).rejects.toThrow(
    'no subscription "typing"',
  );
});
