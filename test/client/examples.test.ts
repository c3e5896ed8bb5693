import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { loadPolicy } from '../../src/control-plane/policy/load-policy.ts';
import { posts } from '../../src/social/core/tables/content.ts';
import { appForTest } from '../support/app.ts';
import { times } from '../support/client.ts';
import { runExample } from '../support/command.ts';

async function authorOf(app, count) {
  const author = await app.member('ana');
  const authorId = Number(author.id.replace('usr_', ''));
  await app.db.insert(posts).values(times(count, (n) => ({ authorId, body: `Cup ${n}`, search: '' })));
  return author;
}

async function outputOf(path, env) {
  const example = runExample(path, env);
  expect(await example.closed, example.output()).toBe(0);
  return example.output();
}

test('the mobile timeline scrolls on a plan that admits only trusted documents', async () => {
  const { persisted, plans } = (await loadPolicy(resolve('examples/mobile-timeline/policy.yaml'))).policy;
  const app = await appForTest({ policy: { persisted, plans } });
  const ana = await authorOf(app, 45);
  const output = await outputOf('mobile-timeline/app.mjs', { GATEWAY_URL: app.url, TOKEN: ana.token });
  expect(new Set(output.match(/^@ana: Cup \d+/gm)).size).toBe(45);
  expect((await ana.query('{ viewer { id } }')).code).toBe('PERSISTED_QUERY_REQUIRED');
});

test('a partner exports more posts than its bucket holds, and is never throttled', async () => {
  const app = await appForTest();
  await authorOf(app, 350);
  const { id, key } = await app.partner({ capacity: 210, maxQueryCost: 210, refillPerSecond: 400 });
  const output = await outputOf('export-posts.mjs', { GATEWAY_URL: app.url, API_KEY: key.secret });
  expect(new Set(output.match(/pub_\d+/g)).size).toBe(350);
  expect(await app.usageOf(id, 'requests points throttled')).toEqual({
    requests: 4,
    points: 704,
    throttled: 0,
  });
});
