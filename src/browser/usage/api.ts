import type { SearchReport } from '../../control-plane/usage/clients.ts';
import type {
  ClientReport,
  PricesReport,
  RankingReport,
  VisitorsReport,
} from '../../control-plane/usage/operator-reports.ts';
import type { BudgetReport } from '../../control-plane/usage/reports.ts';
import type { WhatIfReport } from '../../control-plane/usage/what-if.ts';
import { queryOf, type View } from './view.ts';

const TIMEOUT_MS = 30_000;

export type Report =
  | ({ readonly kind: 'client' } & ClientReport)
  | ({ readonly kind: 'ranking' } & RankingReport)
  | ({ readonly kind: 'visitors' } & VisitorsReport)
  | ({ readonly kind: 'prices' } & PricesReport)
  | ({ readonly kind: 'what-if' } & WhatIfReport);

export class ApiError extends Error {
  /** What is at fault. Only after an outage can the same request succeed. */
  readonly fault: 'credential' | 'request' | 'outage';

  constructor(message: string, fault: ApiError['fault']) {
    super(message);
    this.fault = fault;
  }
}

export function apiErrorOf(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError('The gateway cannot be reached.', 'outage');
}

export type UsageApi = ReturnType<typeof usageApi>;

/** The secret is sent only in a header. */
export function usageApi(secret: string) {
  async function get(path: string, query: Parameters<typeof queryOf>[0]): Promise<Response> {
    if (!/^[!-~]+$/.test(secret))
      throw new ApiError('A key cannot contain spaces or accented letters. Copy it again.', 'credential');
    const response = await fetch(`/v1/usage${path}?${queryOf(query)}`, {
      headers: { Authorization: `Bearer ${secret}` },
      signal: path === '.csv' ? null : AbortSignal.timeout(TIMEOUT_MS),
    });
    if (!response.ok) throw await errorIn(response);
    return response;
  }
  const json = async <Body>(...request: Parameters<typeof get>): Promise<Body> =>
    (await get(...request)).json();

  return {
    async report({ page, by, ...query }: View): Promise<Report> {
      const { range, first, client } = query;
      switch (page) {
        case 'usage': {
          const body = await json<ClientReport | RankingReport>('', { range, first, client, by });
          return 'clients' in body ? { kind: 'ranking', ...body } : { kind: 'client', ...body };
        }
        case 'visitors':
          return { kind: page, ...(await json<VisitorsReport>('/visitors', { range, first })) };
        case 'prices':
          return { kind: page, ...(await json<PricesReport>('/prices', { range, first })) };
        case 'what-if':
          return { kind: page, ...(await json<WhatIfReport>('/what-if', query)) };
      }
    },
    budget: ({ client }: View) => json<BudgetReport>('/budget', { client }),
    csv: async ({ client, range }: View) => (await get('.csv', { client, range })).blob(),
    async search(search: string): Promise<SearchReport> {
      // The text goes into a URL, which a load balancer may log.
      if (search.includes(secret) || /csk_|^bearer\s|eyJ[\w-]+\./i.test(search))
        throw new ApiError('That looks like a key or a token. Search by a name or an id.', 'request');
      return json('/clients', { search });
    },
  };
}

async function errorIn(response: Response): Promise<ApiError> {
  const { status } = response;
  if (status === 401) return new ApiError('That key is unknown, expired or revoked.', 'credential');
  const body: { errors?: { message: string; extensions?: { code?: string } }[] } = await response
    .json()
    .catch(() => ({}));
  const { message = `The gateway responded with status ${status}.`, extensions } = body.errors?.[0] ?? {};
  if (extensions?.code === 'CLIENT_SUSPENDED') return new ApiError(message, 'credential');
  return new ApiError(message, status === 429 || status >= 500 ? 'outage' : 'request');
}
