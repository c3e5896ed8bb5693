import { readdirSync, readFileSync } from 'node:fs';
import { eq, sql } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { cases } from '../../src/social/safety/moderation/tables.ts';
import { block, comment, keyOf, noticesOf, publish, report, sendMessage } from '../support/actions.ts';
import { appForSuite, ROOMY_POLICY } from '../support/app.ts';
import { MODERATOR } from '../support/cast.ts';
import { times } from '../support/client.ts';
import { auditOf, caseOf, decide, edit } from '../support/moderation.ts';

const rules = [
  { words: ['scam', 'free money'], score: 1 },
  { words: ['doubtful'], score: 0.5 },
];
const app = appForSuite({ policy: { ...ROOMY_POLICY, moderation: { rules } }, hasWorker: false });
const people = (profile) =>
  Promise.all([app.member(undefined, profile), app.member(), app.member(undefined, MODERATOR)]);
const tryReport = (member, id) => member.query(`mutation { report(id: "${id}", reason: "Rude.") }`);
const updateProfile = (member, input) =>
  member.query('mutation ($input: UpdateProfileInput!) { updateProfile(input: $input) { id } }', { input });

test('a moderator sees each text that was reported, however the post is edited', async () => {
  const [troll, victim, moderator] = await people();
  const id = await publish(troll, 'Rude.');
  await victim.data(`mutation { report(id: "${id}", reason: "First.") }`);
  await edit(troll, id, { body: 'Ruder.' });
  await report(victim, id, 'Second.');
  await edit(troll, id, { body: 'Kind.' });
  expect(await caseOf(moderator, id)).toMatchObject({
    text: 'Kind.',
    reportedText: 'Rude.',
    reportCount: 1,
    reports: {
      nodes: [
        { reason: 'Second.', text: 'Ruder.' },
        { reason: 'First.', text: 'Rude.' },
      ],
    },
  });
});

test.for(['blocks', 'is blocked by'])(
  'a member who %s a troll reports a comment and a message',
  async (direction) => {
    const [troll, victim, moderator] = await people();
    const ids = [
      await comment(troll, await publish(victim), 'Rude.'),
      await sendMessage(troll, victim, 'Rude.'),
    ];
    await (direction === 'blocks' ? block(victim, troll) : block(troll, victim));
    for (const id of ids) {
      await Promise.all(times(3, () => report(victim, id)));
      const opened = await caseOf(moderator, id);
      expect(opened).toMatchObject({
        text: 'Rude.',
        reportCount: 1,
        reportReasons: ['Spam.'],
        author: { id: troll.id },
      });
      await decide(moderator, 'reject', opened, 'Abuse.');
    }
    expect(await noticesOf(troll)).toEqual([
      'Your message was removed. Abuse.',
      'Your comment was rejected. Abuse.',
    ]);
  },
);

test('only its recipient can report a message, and a rejected one loses its body', async () => {
  const [troll, victim, moderator] = await people();
  const id = await sendMessage(troll, victim, 'Rude.');
  const refusals = await Promise.all([
    tryReport(troll, id),
    tryReport(moderator, id),
    tryReport(victim, 'caf_001'),
  ]);
  expect(refusals.map(({ code }) => code)).toEqual(['FORBIDDEN', 'NOT_FOUND', 'BAD_USER_INPUT']);
  await report(victim, id);
  await decide(moderator, 'reject', await caseOf(moderator, id));
  const { conversation } = await victim.data(
    `{ conversation(userId: "${troll.id}") { messages { nodes { body } } } }`,
  );
  expect(conversation.messages.nodes).toEqual([{ body: 'A moderator removed this message.' }]);
  await report(victim, id);
  expect(await caseOf(moderator, id)).toBeUndefined();
});

test.for(['post', 'comment'])('a reported %s can be judged after it is deleted', async (kind) => {
  const [troll, victim, moderator] = await people();
  const id = await (kind === 'post'
    ? publish(troll, 'Rude.')
    : comment(troll, await publish(victim), 'Rude.'));
  await report(victim, id);
  await troll.data(
    kind === 'post'
      ? `mutation { deletePost(id: "${id}") }`
      : `mutation { deleteComment(id: "${id}") { id } }`,
  );
  await app.runNow('moderation.sweep');
  const opened = await caseOf(moderator, id);
  expect(opened).toMatchObject({ text: 'Rude.', isDeleted: true, author: { id: troll.id } });
  await decide(moderator, 'reject', opened, 'Abuse.');
  expect(await auditOf(moderator, id)).toMatchObject([{ action: 'REJECT', memberId: troll.id }]);
  expect(await noticesOf(troll)).toEqual([`Your deleted ${kind} broke the rules. Abuse.`]);
});

test('a case that nobody reported goes with its post', async () => {
  const [author, , moderator] = await people();
  const id = await publish(author, 'Doubtful.');
  const opened = await caseOf(moderator, id);
  await author.data(`mutation { deletePost(id: "${id}") }`);
  expect([await caseOf(moderator, id), (await decide(moderator, 'reject', opened)).code]).toEqual([
    undefined,
    'CONFLICT',
  ]);
  await app.runNow('moderation.sweep');
  expect(await app.db.$count(cases, eq(cases.postId, keyOf(id)))).toBe(0);
});

test('a member is reported with their profile as it was, and again after a decision', async () => {
  const [troll, victim, moderator] = await people({ name: 'Name', bio: 'Rude.' });
  await block(victim, troll);
  await block(troll, victim);
  await report(victim, troll.id);
  await decide(moderator, 'approve', await caseOf(moderator, troll.id));
  await report(victim, troll.id);
  await updateProfile(troll, { bio: 'Kind.' });
  const opened = await caseOf(moderator, troll.id);
  expect(opened).toMatchObject({
    text: `${troll.alias}\nName\nKind.`,
    reportedText: `${troll.alias}\nName\nRude.`,
  });

  await decide(moderator, 'reject', opened, 'Abuse.');
  expect(await troll.data('{ viewer { name bio } }')).toEqual({ viewer: { name: null, bio: null } });
  expect(await noticesOf(troll)).toEqual(['Your name, bio and profile photo were removed. Abuse.']);
});

test('moderators cannot dismiss a report of themselves', async () => {
  const [, member, moderator] = await people();
  await report(member, moderator.id);
  expect((await decide(moderator, 'approve', await caseOf(moderator, moderator.id))).code).toBe('FORBIDDEN');
});

test("a moderator reads a suspended member's history, except what was private", async () => {
  const [troll, victim, moderator] = await people();
  const hermit = await app.member(undefined, { isPrivate: true });
  const postId = await publish(troll, 'Rude.');
  await comment(troll, await publish(victim), 'In public.');
  await troll.data(`mutation { follow(userId: "${hermit.id}") { id } }`);
  await hermit.data(`mutation { acceptFollower(userId: "${troll.id}") { id } }`);
  await comment(troll, await publish(hermit), 'In private.');
  await report(victim, postId);
  await report(victim, troll.id);
  await moderator.data(
    `mutation { takeDown(id: "${postId}", reason: "No.") suspendMember(userId: "${troll.id}", reason: "No.") }`,
  );

  const { moderation } = await moderator.data(`{ moderation { member(id: "${troll.id}") {
    isSuspended user { alias email } decisions { nodes { action } } reports { nodes { subjectId text } }
    posts { nodes { subjectId status } } comments { nodes { text } } } } }`);
  expect(moderation.member).toEqual({
    isSuspended: true,
    user: { alias: troll.alias, email: null },
    decisions: { nodes: [{ action: 'SUSPEND' }, { action: 'REJECT' }] },
    reports: {
      nodes: [
        { subjectId: troll.id, text: troll.alias },
        { subjectId: postId, text: 'Rude.' },
      ],
    },
    posts: { nodes: [{ subjectId: postId, status: 'REJECTED' }] },
    comments: { nodes: [{ text: 'In public.' }] },
  });
  expect(await caseOf(moderator, troll.id)).toBeUndefined();
});

test('the migration completes the cases and reports that 0.1.0 wrote', async () => {
  const [troll, victim, moderator] = await people();
  const id = await publish(troll, 'Rude.');
  await app.db.execute(sql`insert into reports (post_id, reporter_id, reason, created_at) values
    (${keyOf(id)}, ${keyOf(moderator.id)}, 'Decided.', '2020-01-01'), (${keyOf(id)}, ${keyOf(victim.id)}, 'Open.', now())`);
  await app.db.execute(sql`insert into moderation_cases (post_id, report_count) values (${keyOf(id)}, 1)`);
  const file = readdirSync('drizzle/social').find((name) => name.endsWith('_backfill_reports.sql'));
  for (const statement of readFileSync(`drizzle/social/${file}`, 'utf8').split('--> statement-breakpoint'))
    await app.db.execute(sql.raw(statement));

  await troll.data(`mutation { deletePost(id: "${id}") }`);
  expect(await caseOf(moderator, id)).toMatchObject({
    reportedText: 'Rude.',
    reportReasons: ['Open.'],
    author: { id: troll.id },
  });
});

describe('screening a profile', () => {
  const signUp = (profile) =>
    app.anonymous.query('mutation ($input: SignUpInput!) { signUp(input: $input) { user { id } } }', {
      input: { alias: 'scampi', email: 'new@example.com', password: 'a password', ...profile },
    });

  test.for([
    { alias: 'free_money' },
    { alias: 'FreeMoney' },
    { alias: 'sCaM_77' },
    { alias: 'scam77' },
    { name: 'A scam' },
  ])('refuses a sign-up with %j', async (profile) => {
    expect((await signUp(profile)).error.extensions).toEqual({
      code: 'BAD_USER_INPUT',
      field: Object.keys(profile)[0],
    });
  });

  test('queues a doubtful sign-up', async () => {
    const { id } = (await signUp({ name: 'Doubtful' })).data.signUp.user;
    expect(await caseOf(await app.member(undefined, MODERATOR), id)).toMatchObject({
      text: 'scampi\nDoubtful',
      score: 0.5,
    });
  });

  test('refuses a bad bio, and queues a doubtful one until it is approved', async () => {
    const [member, , moderator] = await people({ bio: 'Fine.' });
    expect((await updateProfile(member, { bio: 'A scam.' })).error.extensions.field).toBe('bio');
    expect(await member.data('{ viewer { bio } }')).toEqual({ viewer: { bio: 'Fine.' } });

    await updateProfile(member, { bio: 'Doubtful.' });
    const read = await caseOf(moderator, member.id);
    await updateProfile(member, { bio: 'More doubtful.' });
    expect((await decide(moderator, 'approve', read)).code).toBe('CONFLICT');
    await decide(moderator, 'approve', await caseOf(moderator, member.id));
    await updateProfile(member, { name: 'Name', bio: 'More doubtful.' });
    expect(await caseOf(moderator, member.id)).toBeUndefined();
  });
});
