import { sql } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { block, follow, idsOf, publish, updateFollow } from '../support/actions.ts';
import { appForSuite } from '../support/app.ts';
import { times } from '../support/client.ts';

const FOLLOW_MANY = 'mutation ($ids: [ID!]!) { followMany(userIds: $ids) { userId outcome } }';

describe('follows', () => {
  const app = appForSuite();
  test('muting holds at the next read, and of two writes from one version, one wins', async () => {
    const [reader, author] = [await app.member(), await app.member()];
    expect((await updateFollow(reader, author, { version: 1, muted: true })).code).toBe('NOT_FOUND');
    await follow(reader, author);
    await publish(author);
    const writes = await Promise.all(
      times(2, () => updateFollow(reader, author, { version: 1, muted: true })),
    );
    expect(writes.map(({ code }) => code).sort()).toEqual(['CONFLICT', undefined]);
    const { timeline, user } = await reader.data(
      `{ timeline { nodes { id } } user(id: "${author.id}") { viewerFollow { muted notifyOfPosts version } } }`,
    );
    expect([idsOf(timeline), user.viewerFollow]).toEqual([
      [],
      { muted: true, notifyOfPosts: false, version: 2 },
    ]);
  });

  test('followMany reports on each id', async () => {
    const [ana, open, blocked, blocker] = await Promise.all(times(4, () => app.member()));
    const hermit = await app.member(undefined, { isPrivate: true });
    await Promise.all([block(ana, blocked), block(blocker, ana)]);
    const expected = [
      [open.id, 'FOLLOWING'],
      [hermit.id, 'REQUESTED'],
      [open.id, 'FOLLOWING'],
      [blocked.id, 'BLOCKED'],
      [blocker.id, 'NOT_FOUND'],
      ['usr_99999', 'NOT_FOUND'],
      [ana.id, 'INVALID'],
      ['pub_1', 'INVALID'],
    ];
    const { followMany } = await ana.data(FOLLOW_MANY, { ids: expected.map(([id]) => id) });
    expect(followMany.map(Object.values)).toEqual(expected);
    expect(await open.data('{ viewer { followerCount } unreadNotificationCount }')).toEqual({
      viewer: { followerCount: 1 },
      unreadNotificationCount: 1,
    });
  });

  test('followMany takes 1,000 ids, at a point each, and from two members at once', async () => {
    await app.db.execute(
      sql`insert into users (id, alias, email, password_hash) select n, 'n' || n, n, '' from generate_series(5000, 5999) n`,
    );
    const ids = times(1000, (n) => `usr_${5000 + n}`);
    const [ana, bruno] = [await app.member(), await app.member()];
    const responses = await Promise.all([
      ana.query(FOLLOW_MANY, { ids }),
      bruno.query(FOLLOW_MANY, { ids: ids.toReversed() }),
    ]);
    expect(responses.map(({ code, cost }) => [code, cost.charged])).toEqual(
      times(2, () => [undefined, 1010]),
    );
    expect(await app.db.$count(sql`users`, sql`id >= 5000 and follower_count = 2`)).toBe(1000);
    expect((await ana.query(FOLLOW_MANY, { ids: [...ids, ana.id] })).code).toBe('INVALID_PAGE_SIZE');
  });
});
