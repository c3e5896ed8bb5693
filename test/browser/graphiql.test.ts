import { expect, test } from 'vitest';
import { openPage, textOf } from '../support/browser.ts';
import { programs } from '../support/programs.ts';
import { proxyTo, REAL_UPSTREAMS } from '../support/upstreams.ts';

const SHELF = 'query Shelf($n: Int) { books(first: $n) { title } }';

async function replaceText(page, editor, text) {
  await page.locator(`${editor} .view-lines`).first().click();
  await page.keyboard.press('ControlOrMeta+A');
  await page.keyboard.insertText(text);
}

test.skipIf(!programs.chromium)("a proxy's GraphiQL prices a draft, a run and a throttle", async () => {
  const anonymous = { capacity: 400, maxQueryCost: 400, refillPerSecond: 1 };
  const policy = { plans: { anonymous }, pricing: { weights: { 'Query.books': 2 } } };
  const app = await proxyTo((await REAL_UPSTREAMS.Yoga()).url, { policy });
  const { page, elsewhere, errors } = await openPage(app.url);
  const estimates = [];
  page.on(
    'request',
    (request) => request.headers()['graphql-cost'] && estimates.push(request.postDataJSON()),
  );
  await page.goto(`${app.endpoint}?${new URLSearchParams({ query: SHELF })}`);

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
  await textOf(page, 'Last run').toMatch(/Retry in \d+ (s|min) Refused with RATE_LIMITED/);
});
