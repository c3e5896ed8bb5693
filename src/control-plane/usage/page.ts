import { Asset, assetRoutes } from '../../http/asset.ts';
import { free, onlyGet, type Routes, sendPage } from '../../http/exchange.ts';

/** With trusted types required and none defined, no text can become markup. */
const ALLOWED = [
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  'img-src data:',
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const script = Asset.bundled('usage/main.js');
const styles = Asset.bundled('usage/main.css');

export const USAGE_PAGE: Routes = {
  '/usage': free(onlyGet(async ({ res }) => sendPage(res, await renderPage(), ALLOWED))),
  ...assetRoutes([script, styles]),
};

async function renderPage(): Promise<string> {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>API usage</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="${await styles.url()}">
<script defer src="${await script.url()}"></script>
<noscript>This page needs JavaScript. The same figures are at /v1/usage, as JSON.</noscript>
</html>`;
}
