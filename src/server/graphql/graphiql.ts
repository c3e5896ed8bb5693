import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { GraphiQLOptions } from 'graphql-yoga';
import type { Exchange, Route } from '../http/exchange.ts';

/** GraphiQL leaves a drag offset on its opening tabs, which makes the first click on each miss. */
const STEADY_TABS = '<style>.graphiql-tab { transform: none !important }</style>';

/** Answers a browser with GraphiQL, and passes every other request on. */
export function withGraphiQL(options: GraphiQLOptions, api: Route): Route {
  let page: ReturnType<typeof renderPage> | undefined;
  return async (exchange) => {
    if (!wantsPage(exchange)) return api(exchange);
    page ??= renderPage(options);
    const { plain, compressed } = await page;
    const { req, res } = exchange;
    const takesGzip = /\bgzip\b/.test(String(req.headers['accept-encoding']));
    res.setHeader('Content-Type', 'text/html; charset=utf-8');
    res.setHeader('X-Frame-Options', 'DENY');
    if (takesGzip) res.setHeader('Content-Encoding', 'gzip');
    res.end(takesGzip ? compressed : plain);
  };
}

function wantsPage({ req: { method, headers } }: Exchange): boolean {
  return method === 'GET' && Boolean(headers.accept?.includes('text/html'));
}

/** The page holds all of its 9 MB of scripts, so it needs no internet, and is loaded only when asked for. */
async function renderPage(options: GraphiQLOptions) {
  const { renderGraphiQL } = await import('@graphql-yoga/render-graphiql');
  const plain = Buffer.from(renderGraphiQL(options).replace('</head>', `${STEADY_TABS}</head>`));
  return { plain, compressed: await promisify(gzip)(plain) };
}
