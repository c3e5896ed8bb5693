import { request } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { appForTest, newDatabase, stillPlan } from '../support/app.ts';
import { BOOKSHOPS } from '../support/bookshop.ts';
import { chromiumForSuite, openFirefox, textOf } from '../support/browser.ts';
import { draft, play, read, run, soon, visit } from '../support/graphiql.ts';
import { issuerOf } from '../support/issuers.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';
import { listening, proxyTo, REAL_UPSTREAMS } from '../support/upstreams.ts';

const SHELF = 'query Shelf($n: Int) { books(first: $n) { title } }';

const issuer = await issuerOf('https://login.example.com');

async function bookshop() {
  const shop = await BOOKSHOPS.Yoga();
  onTestFinished(shop.stop);
  return shop;
}

async function replaceText(page, editor, text) {
  await page.locator(`${editor} .view-lines`).first().click();
  await page.keyboard.press('ControlOrMeta+A');
  await page.keyboard.insertText(text);
}

describe.skipIf(!programs.chromium)('in Chromium', () => {
  const openPage = chromiumForSuite();

  test("a proxy's GraphiQL prices a draft, a run and a throttle", async () => {
    const anonymous = { capacity: 400, maxQueryCost: 400, refillPerSecond: 1 };
    const policy = { plans: { anonymous }, pricing: { weights: { 'Query.books': 2 } } };
    const app = await proxyTo((await REAL_UPSTREAMS.Yoga()).url, { policy });
    const { page, elsewhere, errors } = await openPage(app.url);
    const estimates = [];
    page.on(
      'request',
      (request) => request.headers()['graphql-cost'] && estimates.push(request.postDataJSON()),
    );
    await page.goto(`${app.endpoint}/explorer?${new URLSearchParams({ query: SHELF })}`);

    await textOf(page, 'Estimate').toContain('40 points Depth 2');
    await replaceText(page, '.graphiql-editor-tool', '{ "n": 50, /* a comment */ }');
    await textOf(page, 'Estimate').toContain('100 points');
    await textOf(page, 'Costs most').toContain('books 100');
    expect(estimates.at(-1)).toEqual({ query: SHELF, operationName: 'Shelf', variables: { n: 50 } });

    await page.locator('.graphiql-execute-button').click();
    await textOf(page, 'Last run').toContain('6 charged Requested 100 · actual 6');
    await textOf(page, 'Budget').toMatch(/\d+ of 400 points Full in/);

    const [editor, meter] = await Promise.all(
      ['.graphiql-main', '.cost-meter'].map((selector) => page.locator(selector).boundingBox()),
    );
    expect(editor.y + editor.height).toBeLessThanOrEqual(meter.y);

    await page.locator('.graphiql-query-editor').getByText('books', { exact: true }).hover();
    await page.locator('.monaco-hover').getByText('2 points for each item').waitFor();
    await page.getByRole('button', { name: /Show Documentation Explorer/ }).click();
    await page.locator('.graphiql-doc-explorer').getByText('Query', { exact: true }).first().click();
    await page.locator('.graphiql-doc-explorer').getByText('2 points for each item').waitFor();

    const before = estimates.length;
    await page.evaluate(() => {
      const variables = monaco.editor.getModels().find(({ uri }) => uri.path.endsWith('variables.json'));
      for (let n = 191; n <= 200; n++) variables.setValue(JSON.stringify({ n }));
    });
    await textOf(page, 'Estimate').toContain('400 points');
    expect(estimates.slice(before)).toHaveLength(1);
    expect({ elsewhere, errors }).toEqual({ elsewhere: [], errors: [] });

    await page.locator('.graphiql-execute-button').click();
    await textOf(page, 'Last run').toMatch(
      /Refused 0 charged Too few points in the bucket. Retry in \d+ (s|min)/,
    );
  });

  test("a proxy's JWT client sees its own plan, and its streams are relayed", async () => {
    const shop = await bookshop();
    const policy = {
      plans: { small: stillPlan(50) },
      proxy: { transparent: false, clients: [{ name: 'jwt', jwt: { ...issuer.rule, planClaim: 'plan' } }] },
    };
    const app = await proxyTo(shop.endpoint, { policy });
    const { page } = await openPage(app.url);
    await visit(page, app.endpoint);
    await textOf(page, 'Budget').toContain('points');

    await draft(page, {
      query: '{ books(first: 60) { title } }',
      headers: await issuer.token({ plan: 'small' }),
    });
    await textOf(page, 'Estimate').toContain('Over the 50 points allowed for one request.');
    await textOf(page, 'Budget').toContain('49 of 50 points');

    await run(page, { query: '{ books(first: 2) { title ... @defer { author { name } } } }' });
    await textOf(page, 'Last run').toContain('Ended');
    expect(JSON.parse(await read(page, 'response')).data.books[1].author).toEqual({ name: 'Austen' });
    await run(page, { query: 'subscription { sold(count: 3) { title } }' });
    await textOf(page, 'Last run').toContain('Ended 3 results · 3 charged');

    shop.stop();
    await run(page, { query: '{ books(first: 1) { title } }' });
    await textOf(page, 'Last run').toContain('Failed');
    await run(page, { headers: await issuer.token({ exp: 1 }) });
    await textOf(page, 'Last run').toMatch(/Refused .*(expired|invalid)/);
  });

  test.skipIf(!programs.postgres || !programs.redis)('two instances show one budget', async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const env = { ...(await newDatabase('PostgreSQL')), REDIS_URL: redis.url };
    const apps = [await appForTest({ env }), await appForTest({ env })];
    const served = [0, 0];
    let requests = 0;
    const balancer = await listening((req, res) => {
      const turn = requests++ % 2;
      if (req.method === 'POST') served[turn]++;
      const { method, headers } = req;
      const relay = (answer) => answer.pipe(res.writeHead(answer.statusCode, answer.headers));
      req.pipe(
        request(apps[turn].url + req.url, { method, headers }, relay).on('error', () => res.destroy()),
      );
    });
    const partner = await apps[0].partner(stillPlan(200, { monthlyQuota: 900 }));
    const { page, errors } = await openPage(new URL(balancer.url).origin);
    await visit(page, balancer.url);
    await textOf(page, 'Costs most').toContain('publicPosts');

    await draft(page, { query: '{ viewer { id } }', headers: partner.headers });
    for (const left of [198, 197]) {
      await play(page);
      await textOf(page, 'Budget').toMatch(
        new RegExp(`${left} of 200 points .* ${700 + left} of 900 left this month`),
      );
    }
    expect(Math.min(...served)).toBeGreaterThan(0);
    expect(errors).toEqual([]);
  });
});

test.skipIf(!programs.firefox)(
  'in Firefox, GraphiQL prices, runs and subscribes',
  { timeout: 120_000 },
  async () => {
    const shop = await bookshop();
    const app = await proxyTo(shop.endpoint, { policy: { plans: { anonymous: stillPlan(400) } } });
    const { page, errors } = await openFirefox();
    await visit(page, `${app.endpoint}/explorer`, '{ books(first: 500) { title } }');
    await textOf(page, 'Estimate').toContain('500 points Depth 2 Over the 400 points');
    await page.waitForSelector('.squiggly-warning');

    await draft(page, { query: '{ books(first: 5) { title } }' });
    await page.click('.graphiql-query-editor .view-lines');
    await page.keyboard.down('Control');
    await page.keyboard.press('Enter');
    await page.keyboard.up('Control');
    await textOf(page, 'Last run').toContain('3 charged Requested 5 · actual 3');
    await textOf(page, 'Budget').toContain('295 of 400 points');

    await run(page, { query: 'subscription { sold { title } }' });
    await soon(shop.subscribers).toBe(1);
    shop.sell();
    await textOf(page, 'Last run').toContain('Running 1 result');
    await play(page);
    await textOf(page, 'Last run').toContain('Stopped');
    await soon(shop.subscribers).toBe(0);
    expect(errors).toEqual([]);
  },
);
