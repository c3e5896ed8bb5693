import { buildSchema } from 'graphql';
import { beforeAll, expect, test } from 'vitest';
import { createSocialSchema } from '../../src/social/app/schema.ts';
import { requiredScopesIn } from '../../src/social/core/graph/scopes.ts';
import { sendMessage } from '../support/actions.ts';
import { appForSuite, ROOMY_POLICY } from '../support/app.ts';
import { bearer } from '../support/client.ts';
import { openEvents } from '../support/events.ts';
import { memberWithPassword, PASSWORD, partnerApp } from '../support/oauth.ts';
import { socketTo } from '../support/sockets.ts';

const POST = 'mutation { createPost(input: { body: "By an app." }) { id body } }';
const INBOX = '{ conversations { nodes { with { alias } messages { nodes { body } } } } }';
const LIVE = 'subscription { messageAdded { body } }';
const ACCOUNT = [
  '{ dataExport { url } }',
  '{ sessions { nodes { id } } }',
  '{ moderation { __typename } }',
  'mutation { requestDataExport { id } }',
  'mutation { revokeSession(id: "app_1") }',
  `mutation { deleteAccount(password: "${PASSWORD}") }`,
  `mutation { changePassword(input: { currentPassword: "${PASSWORD}", newPassword: "another password" }) { id } }`,
];

const app = appForSuite({ policy: { ...ROOMY_POLICY, limits: { maxBatchSize: 5 } } });
let acme, member, friend, reader;
beforeAll(async () => {
  [acme, member, friend] = await Promise.all([partnerApp(app), memberWithPassword(app), app.member()]);
  await sendMessage(friend, member, 'A secret.');
  reader = await acme.connect(member, 'read');
});

function expectRefused(result) {
  expect(result).toMatchObject({ errors: [{ extensions: { code: 'INSUFFICIENT_SCOPE' } }] });
  expect(result.data).toBeUndefined();
}

test('a read token cannot write, read messages or reach the account, by any transport', async () => {
  const headers = bearer(reader.access_token);
  const socket = socketTo(app, headers);
  const beyondRead = [
    POST,
    INBOX,
    `{ viewer { id } ...F } fragment F on Query { viewer2: conversation(userId: "${friend.id}") { hasUnread } }`,
    `mutation { sendMessage(input: { userId: "${friend.id}", body: "Hi." }) { id } }`,
    ...ACCOUNT,
  ];
  for (const query of beyondRead) {
    const posted = await reader.query(query);
    expectRefused(posted.body);
    expect([posted.status, posted.headers.get('www-authenticate')]).toEqual([
      403,
      'Bearer error="insufficient_scope"',
    ]);
    if (query.startsWith('{')) expectRefused((await reader.get({ query })).body);
    const [allowed, refused] = (await reader.post([{ query: '{ viewer { id } }' }, { query }])).body;
    expect(allowed.data.viewer.id).toBe(member.id);
    expectRefused(refused);
  }
  for (const query of [...beyondRead, LIVE, 'subscription { conversationActivity { kind } }']) {
    expectRefused(await (await openEvents(app.endpoint, query, headers)).next());
    expectRefused(await socket.query(query));
  }
  expect(await member.data('{ viewer { postCount } }')).toEqual({ viewer: { postCount: 0 } });
});

test('a read token reads the rest, and introspects', async () => {
  const query = `{ viewer { email } timeline { nodes { body } pageInfo { hasNextPage } } unreadNotificationCount
    node(id: "${friend.id}") { __typename id ... on User { alias } } rateLimit { cost } __type(name: "Post") { name } }`;
  expect(await reader.data(query)).toMatchObject({
    viewer: { email: member.email },
    node: { alias: friend.alias },
  });
});

test('each scope opens its own part, and none opens the account', async () => {
  const [writer, messenger, full] = await Promise.all(
    ['write', 'messages', 'read write messages'].map((scope) => acme.connect(member, scope)),
  );
  expect((await writer.data(POST)).createPost.body).toBe('By an app.');
  expect(JSON.stringify(await messenger.data(INBOX))).toContain('A secret.');
  const events = await openEvents(app.endpoint, LIVE, bearer(messenger.access_token));
  await sendMessage(messenger, friend);
  await sendMessage(friend, member, 'Live.');
  expect((await events.next()).data.messageAdded.body).toBeDefined();

  for (const [client, query] of [
    [writer, INBOX],
    [writer, '{ viewer { id } }'],
    [writer, 'mutation { updateProfile(input: {}) { email } }'],
    [writer, 'mutation { updateProfile(input: {}) { followers { nodes { id } } } }'],
    [messenger, POST],
    ...ACCOUNT.map((query) => [full, query]),
  ])
    expectRefused((await client.query(query)).body);

  const key = { 'idempotency-key': 'once' };
  expect((await writer.query(POST, {}, key)).status).toBe(200);
  expectRefused((await reader.query(POST, {}, key)).body);
});

test('a read key limits the member’s own token too', async () => {
  const { secret } = await app.stores.directory.keys.create(acme.partner.id, {
    scope: 'read',
  });
  const limited = member.with({ 'x-api-key': secret });
  expect(await limited.data('{ viewer { id } }')).toEqual({ viewer: { id: member.id } });
  for (const query of [POST, INBOX]) expectRefused((await limited.query(query)).body);
});

test('a new mutation, root field or type is closed, and a new way to a message needs its scope', () => {
  const required = requiredScopesIn(
    buildSchema(`type Query { unreadMessages: Int, drafts: [Draft] } type Mutation { changeEmail: User }
      type User { lastMessage: Message, draft: Draft } type Message { body: String } type Draft { body: String }`),
  );
  for (const field of [
    'Query.unreadMessages',
    'Query.drafts',
    'Mutation.changeEmail',
    'User.draft',
    'Draft.body',
  ])
    expect(required(field)).toBeUndefined();
  expect([required('User.lastMessage'), required('Message.body')]).toEqual([
    ['read', 'messages'],
    ['messages'],
  ]);
});

test('these fields, and no others, are closed to apps', () => {
  const schema = createSocialSchema();
  const required = requiredScopesIn(schema);
  const closed = ['Query', 'Mutation', 'Subscription', 'User', 'Post'].flatMap((type) =>
    Object.keys(schema.getType(type).getFields()).filter((field) => !required(`${type}.${field}`)),
  );
  expect(closed.sort().join(' ')).toMatchInlineSnapshot(
    `"approveCase changeEmail changePassword dataExport deleteAccount logIn logOut moderation registerDevice reinstateMember rejectCase removeLike requestDataExport requestEmailVerification requestPasswordReset resetPassword revokeSession sessions signUp suspendMember takeDown unregisterDevice verifyEmail"`,
  );
});

test('a conversation cannot be fetched by id without the scope', async () => {
  const [{ id }] = (await member.data('{ conversations { nodes { id } } }')).conversations.nodes;
  const byId = (selection) => `{ node(id: "${id}") { ${selection} } }`;
  const messages = byId('... on Conversation { messages { nodes { body } } }');
  for (const query of [messages, byId('id'), byId('__typename')])
    expect(await reader.query(query)).toMatchObject({ status: 403, code: 'INSUFFICIENT_SCOPE' });
  expect(await reader.query(`{ nodes(ids: ["${id}", "${friend.id}"]) { id } }`)).toMatchObject({
    code: 'INSUFFICIENT_SCOPE',
    data: { nodes: [null, { id: friend.id }] },
  });
  expect((await (await acme.connect(member, 'read messages')).query(messages)).text).toContain('A secret.');
});
