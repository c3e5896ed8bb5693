import { graphql } from 'graphql';
import { beforeAll, expect, test, vi } from 'vitest';
import { createSocialSchema } from '../../src/social/app/schema.ts';
import { DEMO_MEMBER, inventCommunity } from '../../src/social/demo/community.ts';
import { saveCommunity } from '../../src/social/demo/save.ts';
import { POST_SCREEN, TIMELINE_SCREEN } from '../support/actions.ts';
import { appForSuite } from '../support/app.ts';
import { times } from '../support/client.ts';

const schema = createSocialSchema();
const app = appForSuite({ hasWorker: false });
beforeAll(() => saveCommunity(app.db, inventCommunity('none', Date.now())));
// Its reads in the background would be counted.
beforeAll(() => app.stores.directory.stop());

function watchStatements() {
  return vi.spyOn(app.db.session.logger, 'logQuery').mockClear();
}

async function statementsOf(source, variableValues) {
  const statements = watchStatements();
  const contextValue = { viewer: { db: app.db, id: DEMO_MEMBER.id } };
  const { errors } = await graphql({ schema, source, variableValues, contextValue });
  expect(errors).toBeUndefined();
  return statements.mock.calls.length;
}

test('the number of statements depends on the shape of a query, not on its page sizes', async () => {
  const query = `query ($n: Int) { user(id: "usr_1") { followers(first: $n) { nodes {
    viewerFollowState postCount
    posts(first: $n) { nodes { viewerHasLiked coffee { name } likers(first: $n) { nodes { alias } }
      comments(first: $n) { nodes { author { alias } } } } } } } } }`;
  expect([await statementsOf(query, { n: 3 }), await statementsOf(query, { n: 25 })]).toEqual([10, 10]);
});

test('requests that run together share statements, and each sees what it would alone', async () => {
  const source = `{ user(id: "usr_1") { email viewerFollowState followers(first: 40) { nodes { name email
    posts(first: 2) { nodes { viewerHasLiked comments { nodes { author { name } } } } } } } } }`;
  const statements = watchStatements();
  const read = (id) => graphql({ schema, source, contextValue: { viewer: { db: app.db, id } } });
  const viewers = [1, ...times(11, (n) => DEMO_MEMBER.id + n)];

  const alone = [];
  for (const id of viewers) alone.push(JSON.stringify(await read(id)));
  expect(new Set(alone).size).toBe(viewers.length);
  const statementsOfOne = statements.mock.calls.length / viewers.length;
  statements.mockClear();
  expect((await Promise.all(viewers.map(read))).map((result) => JSON.stringify(result))).toEqual(alone);
  expect(statements).toHaveBeenCalledTimes(statementsOfOne);
});

test('the timeline screen takes four statements, and the post screen seven', async () => {
  expect(await statementsOf(TIMELINE_SCREEN)).toBe(4);
  expect(await statementsOf(POST_SCREEN, { id: 'pub_2100' })).toBe(7);
});
