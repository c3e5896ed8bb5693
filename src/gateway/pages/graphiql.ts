import type { GraphiQLOptions } from 'graphql-yoga';
import { Asset } from '../../http/asset.ts';
import { free, type HttpExchange, type Route, sendPage } from '../../http/exchange.ts';
import { acceptedBy } from '../../utils/accept.ts';

/** The editor writes its own styles, and holds its fonts and icons as data. */
const ALLOWED = [
  "script-src 'self'",
  "connect-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  'font-src data:',
  'img-src data:',
];

/** The parts of Yoga's page, 9 MB in all, which it would send whole on every visit. */
const stock = () => import('@graphql-yoga/render-graphiql/graphiql');

const script = new Asset('graphiql/stock.js', async () => (await stock()).js);
const styles = new Asset('graphiql/stock.css', async () => (await stock()).css);
const editorWorker = new Asset('graphiql/editor-worker.js', async () => (await stock()).editorWorkerService);
const jsonWorker = new Asset('graphiql/json-worker.js', async () => (await stock()).jsonWorker);
const graphqlWorker = new Asset('graphiql/graphql-worker.js', async () => (await stock()).graphqlWorker);
const meterScript = Asset.bundled('graphiql/main.js');
const meterStyles = Asset.bundled('graphiql/main.css');

export const GRAPHIQL_ASSETS = [
  script,
  styles,
  editorWorker,
  jsonWorker,
  graphqlWorker,
  meterScript,
  meterStyles,
];

/** Answers a browser with GraphiQL, and passes every other request on. */
export function withGraphiQL(options: GraphiQLOptions, api: Route): Route {
  const page = free(async ({ res }) => sendPage(res, await renderPage(options), ALLOWED));
  return (exchange) => (wantsPage(exchange) ? page : api)(exchange);
}

function wantsPage({ req: { method, headers } }: HttpExchange): boolean {
  if (method !== 'GET') return false;
  const { html, json, events, multipart } = acceptedBy(headers.accept);
  return html > 0 && html >= Math.max(json, events, multipart);
}

async function renderPage(options: GraphiQLOptions): Promise<string> {
  const workers = {
    editorWorkerService: await editorWorker.url(),
    json: await jsonWorker.url(),
    graphql: await graphqlWorker.url(),
  };
  const setup = JSON.stringify({ options, workers }).replaceAll('<', '\\u003c');
  // The meter's script comes first: the editor reads its settings as it loads.
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>GraphiQL</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="${await styles.url()}">
<link rel="stylesheet" href="${await meterStyles.url()}">
<script type="application/json" id="setup">${setup}</script>
<script defer src="${await meterScript.url()}"></script>
<script defer src="${await script.url()}"></script>
<noscript>GraphiQL needs JavaScript.</noscript>
<main id="root"></main>
</html>`;
}
