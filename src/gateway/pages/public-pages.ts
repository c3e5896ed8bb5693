import type { GatewayClient } from '../../control-plane/clients/identify.ts';
import type { HttpExchange, Route, Routes } from '../../http/exchange.ts';
import { sendPage } from '../../http/exchange.ts';
import type { Api } from '../graphql/api.ts';
import { onePointRoute } from '../http/one-point-route.ts';
import { markPublic } from '../http/public-caching.ts';

/** A page may have inline styles and images. No script runs, even if the application forgets to escape one. */
const ALLOWED = ["style-src 'unsafe-inline'", 'img-src *'];

/** What a public page answers with. */
export interface PageContent {
  readonly body: string;
  /** The media type, `text/html` by default. */
  readonly type?: string;
  /** 200 by default. A response with another status is not cached. */
  readonly status?: number;
}

/** Makes a page that is the same for every caller. `client` is who pays. */
export type PublicPage = (
  request: Pick<HttpExchange, 'pathId' | 'queryString'> & { readonly client: GatewayClient },
) => Promise<PageContent>;

export function pageRoutes(pages: Readonly<Record<string, PublicPage>>, api: Api): Routes {
  return Object.fromEntries(Object.entries(pages).map(([path, page]) => [path, pageRoute(page, api)]));
}

function pageRoute(page: PublicPage, api: Api): Route {
  return onePointRoute(api, async ({ req, res, pathId, queryString }, client) => {
    const { body, type, status = 200 } = await page({ pathId, queryString, client });
    res.statusCode = status === 200 ? markPublic(req, res, body) : status;
    sendPage(res, body, ALLOWED, type);
  });
}
