import { sql } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { hashPassword } from '../../src/social/people/accounts/passwords.ts';
import { moderationSchema } from '../../src/social/safety/screening/policy.ts';
import { comment, like, noticesOf, publish, report } from '../support/actions.ts';
import { appForSuite, ROOMY_POLICY } from '../support/app.ts';
import { MODERATOR } from '../support/cast.ts';
import { bearer, times } from '../support/client.ts';
import { runHere } from '../support/command-here.ts';
import { auditOf, caseOf, decide, edit, standingOf } from '../support/moderation.ts';
import { programs } from '../support/programs.ts';

const rules = [
  { words: ['scam', 'dinero fácil'], score: 1 },
  { pattern: 'https?://', score: 0.5 },
];
const app = appForSuite({ policy: { ...ROOMY_POLICY, moderation: { rules } }, hasWorker: false });
const people = async () => [await app.member(), await app.member(undefined, MODERATOR)];
const appeal = (member, id) => member.query(`mutation { appeal(id: "${id}", message: "Look again.") }`);

describe('the rules', () => {
  test.for([
    ['Notes of scampi.', {}, 'PUBLISHED'],
    ['See HTTP://example.com', {}, 'IN_REVIEW'],
    ['A SCAM, see http://example.com', {}, 'REJECTED'],
    ['Dinero  facil!', {}, 'REJECTED'],
    ['A sc\u200bam.', {}, 'REJECTED'],
    ['Fine.', { variety: 'scam' }, 'REJECTED'],
  ])('%j with %j is %s at once', async ([body, details, status]) => {
    const author = await app.member();
    expect((await standingOf(author, await publish(author, body, details))).status).toBe(status);
  });

  test.for([
    [{ rules: [{ pattern: '(', score: 1 }] }, 'is not a regular expression'],
    [{ rules: [{ score: 1 }] }, 'needs "words" or a "pattern"'],
    [{ publishBelow: 0.95 }, 'cannot be above rejectFrom'],
    [{ classifierUrl: 'https://me:secret@example.com' }, 'cannot hold a password'],
  ])('%j is refused', ([moderation, message]) => {
    expect(moderationSchema.safeParse(moderation).error.issues[0].message).toContain(message);
  });
});

test.for(['post', 'comment'])(
  'a rejected %s has one appeal, and each decision is audited and told',
  async (kind) => {
    const [author, moderator] = await people();
    const id = await (kind === 'post'
      ? publish(author, 'scam')
      : comment(author, await publish(author), 'scam'));
    const automatic = 'The automatic check found that it breaks the rules.';
    expect(await standingOf(author, id)).toEqual({
      status: 'REJECTED',
      rejectionReason: automatic,
      canAppeal: true,
    });

    expect((await appeal(moderator, id)).code).toBe('NOT_FOUND');
    await appeal(author, id);
    const opened = await caseOf(moderator, id);
    expect(opened).toMatchObject({
      appeal: 'Look again.',
      text: 'scam',
      status: 'IN_REVIEW',
      author: { id: author.id },
    });
    await decide(moderator, 'reject', opened, 'It is one.');

    expect(await standingOf(author, id)).toEqual({
      status: 'REJECTED',
      rejectionReason: 'It is one.',
      canAppeal: false,
    });
    expect((await appeal(author, id)).error.message).toBe(
      'It has already been appealed. Only one appeal is allowed.',
    );
    const entry = { action: 'REJECT', memberId: author.id, decidedAt: expect.stringMatching(/^20.*Z$/) };
    expect(await auditOf(moderator, id)).toMatchObject([
      { ...entry, moderatorId: moderator.id, reason: 'It is one.' },
      { ...entry, moderatorId: null, reason: automatic },
    ]);
    expect(await noticesOf(author)).toEqual(
      ['It is one.', automatic].map((why) => `Your ${kind} was rejected. ${why}`),
    );
  },
);

test('of moderators who decide at once, one wins', async () => {
  const [author, moderator] = await people();
  const rivals = await Promise.all(times(4, () => app.member(undefined, MODERATOR)));
  const id = await publish(author, 'http://example.com');
  const opened = await caseOf(moderator, id);
  const answers = await Promise.all(
    rivals.map((rival, n) => decide(rival, n % 2 ? 'approve' : 'reject', opened)),
  );
  expect(answers.filter(({ code }) => code === 'CONFLICT')).toHaveLength(3);
  const winner = answers.findIndex(({ error }) => !error);
  expect(await auditOf(moderator, id)).toMatchObject([{ moderatorId: rivals[winner].id }]);
  expect((await standingOf(author, id)).status).toBe(winner % 2 ? 'PUBLISHED' : 'REJECTED');
  expect(await noticesOf(author)).toHaveLength(1);
});

test('an edit is screened again, and a decision on the old text is refused', async () => {
  const [author, moderator] = await people();
  const id = await publish(author);
  expect(await edit(author, id, { body: 'http://example.com/a' })).toBe('IN_REVIEW');
  const read = await caseOf(moderator, id);
  expect(await edit(author, id, { body: 'http://example.com/b' })).toBe('IN_REVIEW');
  expect((await decide(moderator, 'approve', read)).code).toBe('CONFLICT');
  await decide(moderator, 'approve', await caseOf(moderator, id), 'A shop.');
  expect(await noticesOf(author)).toEqual(['Your post was approved. A shop.']);

  expect(await edit(author, id, { score: 90 })).toBe('PUBLISHED');
  expect(await edit(author, id, { body: 'http://example.com/c' })).toBe('IN_REVIEW');
  expect(await edit(author, id, { body: 'Clean.' })).toBe('PUBLISHED');
  expect(await caseOf(moderator, id)).toBeUndefined();
});

test('an edit cannot undo a takedown, nor a moderator approve their own post', async () => {
  const [, moderator] = await people();
  const id = await publish(moderator);
  const takeDown = () => moderator.query(`mutation { takeDown(id: "${id}", reason: "No.") }`);
  expect([(await takeDown()).code, (await takeDown()).code]).toEqual([undefined, 'CONFLICT']);
  expect(await edit(moderator, id, { body: 'Clean.' })).toBe('IN_REVIEW');
  expect((await decide(moderator, 'approve', await caseOf(moderator, id))).code).toBe('FORBIDDEN');
  expect(await caseOf(moderator, id)).toBeDefined();
});

test('an edit after a takedown is its one appeal', async () => {
  const [author, moderator] = await people();
  const id = await publish(author);
  await moderator.data(`mutation { takeDown(id: "${id}", reason: "No.") }`);
  expect(await edit(author, id, { body: 'Clean.' })).toBe('IN_REVIEW');
  await decide(moderator, 'reject', await caseOf(moderator, id));
  expect(await edit(author, id, { body: 'Cleaner.' })).toBe('REJECTED');
  expect([(await appeal(author, id)).code, await caseOf(moderator, id)]).toEqual(['CONFLICT', undefined]);
});

test('a post that is reworded after its approval can be reported again', async () => {
  const [[author, moderator], reader] = [await people(), await app.member()];
  const id = await publish(author);
  await report(reader, id);
  await decide(moderator, 'approve', await caseOf(moderator, id));
  await edit(author, id, { body: 'Something worse.' });
  await report(reader, id);
  expect(await caseOf(moderator, id)).toBeDefined();
});

test('the queue is paged oldest first', async () => {
  const [author, moderator] = await people();
  const [ids, seen] = [[], []];
  while (ids.length < 3) ids.push(await publish(author, 'http://example.com'));
  const query = `query ($after: String) { moderation { queue(first: 2, after: $after) {
    nodes { subjectId } pageInfo { hasNextPage endCursor } } } }`;
  for (let info = { hasNextPage: true }; info.hasNextPage; ) {
    const { queue } = (await moderator.data(query, { after: info.endCursor })).moderation;
    seen.push(...queue.nodes.map(({ subjectId }) => subjectId));
    info = queue.pageInfo;
  }
  expect(seen.slice(-3)).toEqual(ids);
  expect(new Set(seen).size).toBe(seen.length);
});

describe('while a session is still cached', () => {
  const write = (member) => member.query('mutation { createPost(input: { body: "Late." }) { id } }');

  test('a suspended member cannot write, and can leave', async () => {
    const [member, moderator] = await people();
    await publish(member);
    await moderator.data(`mutation { suspendMember(userId: "${member.id}", reason: "Spam.") }`);
    expect(await write(member)).toMatchObject({
      status: 403,
      body: {
        errors: [{ extensions: { code: 'CLIENT_SUSPENDED', reason: 'Spam.' } }],
        extensions: { cost: { charged: 0 } },
      },
    });
    expect(await member.data('mutation { logOut }')).toEqual({ logOut: true });
  });

  test.for([
    ['createPost(input: { body: "Late." }) { id }', 'INVALID_CREDENTIAL'],
    [
      'logIn(input: { email: "nobody@example.com", password: "not the password" }) { token }',
      'UNAUTHENTICATED',
    ],
  ])('with a token that another instance has revoked, %s gets %s', async ([field, code]) => {
    const member = await app.member();
    await publish(member);
    await app.db.execute(sql`delete from tokens where 'usr_' || user_id = ${member.id}`);
    expect((await member.query(`mutation { ${field} }`)).code).toBe(code);
  });
});

test('reading and writing are separate scopes', async () => {
  const actions = [
    'approveCase(caseId: "case_99999"',
    'rejectCase(caseId: "case_99999"',
    'takeDown(id: "pub_99999"',
    'removeLike(postId: "pub_99999", userId: "usr_99999"',
    'suspendMember(userId: "usr_99999"',
    'reinstateMember(userId: "usr_99999"',
  ];
  for (const moderatorScopes of [[], ['read'], ['write']]) {
    const member = await app.member(undefined, { moderatorScopes });
    const mayRead = (await member.query('{ moderation { __typename } }')).code !== 'FORBIDDEN';
    const { body } = await member.query(`mutation { ${actions.map((action) => `${action}, reason: "a")`)} }`);
    const forbidden = body.errors.filter(({ extensions }) => extensions.code === 'FORBIDDEN').length;
    expect([mayRead, forbidden]).toEqual([
      moderatorScopes[0] === 'read',
      moderatorScopes[0] === 'write' ? 0 : 6,
    ]);
  }
});

test.skipIf(!programs.postgres)('a command appoints and dismisses moderators, at once', async () => {
  const member = await app.member('Newcomer');
  const command = (line) => runHere(['moderators', ...line.split(' ')], app.variables);
  const read = async () => (await member.query('{ moderation { __typename } }')).code;
  expect(await command('appoint newcomer --scopes read')).toEqual({
    code: 0,
    output: 'newcomer may read.\n',
  });
  const [listed, unknown] = [await command('list'), await command('appoint nobody')];
  expect(listed.output).toMatch(/^Newcomer +read$/m);
  expect(unknown).toEqual({ code: 2, output: 'No member has the alias "nobody".\n' });
  expect(await read()).toBeUndefined();
  await command('dismiss newcomer');
  expect(await read()).toBe('FORBIDDEN');
});

describe('reports', () => {
  test('join one case, each member counting once, while the post stays up', async () => {
    const [[author, moderator], first, second] = [await people(), await app.member(), await app.member()];
    const id = await publish(author);
    await Promise.all([report(first, id, 'Spam.'), report(first, id, 'Spam.'), report(second, id, 'Rude.')]);
    const opened = await caseOf(moderator, id);
    expect(opened).toMatchObject({ reportCount: 2, status: 'PUBLISHED' });
    expect(opened.reportReasons.sort()).toEqual(['Rude.', 'Spam.']);

    await decide(moderator, 'approve', opened);
    await report(first, id);
    expect([await caseOf(moderator, id), await noticesOf(author)]).toEqual([undefined, []]);
    expect((await author.query(`mutation { report(id: "${id}", reason: "a") }`)).code).toBe('FORBIDDEN');
  });

  test('outlast an edit, and name neither the reporter to the author nor the moderator to anyone', async () => {
    const [[author, moderator], reporter] = [await people(), await app.member()];
    const id = await publish(author);
    await report(reporter, id);
    expect(await edit(author, id, { body: 'Changed.' })).toBe('PUBLISHED');
    await decide(moderator, 'reject', await caseOf(moderator, id), 'Off topic.');

    const told = async (member) =>
      (await member.data('{ notifications { nodes { kind message actor { id } post { id } } } }'))
        .notifications.nodes;
    expect(await told(author)).toEqual([
      { kind: 'MODERATION', message: 'Your post was rejected. Off topic.', actor: null, post: { id } },
    ]);
    expect([await told(reporter), await standingOf(reporter, id)]).toEqual([[], null]);
  });
});

test("a moderator removes a like and takes down a comment, and the post's counts follow", async () => {
  const [[author, moderator], fan] = [await people(), await app.member()];
  const id = await publish(author);
  await like(fan, id);
  await moderator.data(`mutation { removeLike(postId: "${id}", userId: "${fan.id}", reason: "Bought.")
    takeDown(id: "${await comment(fan, id)}", reason: "Rude.") }`);
  expect((await author.data(`{ post(id: "${id}") { likeCount commentCount } }`)).post).toEqual({
    likeCount: 0,
    commentCount: 0,
  });
  expect(await noticesOf(fan)).toEqual([
    'Your comment was rejected. Rude.',
    'Your like was removed. Bought.',
  ]);
  expect(await auditOf(moderator, id)).toMatchObject([{ action: 'REMOVE_LIKE', memberId: fan.id }]);
});

test('a suspended member is refused and told why, until they are reinstated', async () => {
  const [, moderator] = await people();
  const member = await app.member('unruly', { passwordHash: await hashPassword('a password') });
  const act = (name, { id }) =>
    moderator.query(`mutation { ${name}Member(userId: "${id}", reason: "Because.") }`);
  const logIn = () =>
    app.anonymous.query(
      'mutation { logIn(input: { email: "unruly@example.com", password: "a password" }) { token } }',
    );
  await act('suspend', member);
  expect(await member.query('{ viewer { id } }')).toMatchObject({ status: 403, code: 'CLIENT_SUSPENDED' });
  expect((await logIn()).error.message).toBe('This account is suspended. Because.');
  expect([(await act('suspend', member)).code, (await act('suspend', moderator)).code]).toEqual([
    'CONFLICT',
    'FORBIDDEN',
  ]);

  await act('reinstate', member);
  expect(await noticesOf(member.with(bearer((await logIn()).data.logIn.token)))).toHaveLength(2);
  expect(await auditOf(moderator, member.id)).toMatchObject([{ action: 'REINSTATE' }, { action: 'SUSPEND' }]);
});
