import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { z } from 'zod';
import { RefusalError, rejected, unavailable } from '../../cost-limit/index.ts';
import {
  type HttpExchange,
  onlyGet,
  type Route,
  type Routes,
  sendError,
  sendJson,
  sendRefusal,
} from '../../http/exchange.ts';
import { databaseOutage } from '../../platform/database/outage.ts';
import { codeOf } from '../../platform/errors.ts';
import { isSameSecret } from '../../platform/secrets.ts';
import { bearerOf, type IdentifyOrRefuse } from '../clients/identify.ts';
import { USAGE_CSV_HEADER, usageCsvLines } from '../ledger/csv.ts';
import { keyOfRow, type RowKey, usageRows } from '../ledger/queries.ts';
import { periodsOf } from '../ledger/span.ts';
import type { UsageRow } from '../ledger/tables.ts';
import type { TrafficRecorder } from '../traffic/recorder.ts';
import { searchClients } from './clients.ts';
import { createOperatorReports } from './operator-reports.ts';
import { USAGE_PAGE } from './page.ts';
import {
  badRequest,
  readQuery,
  searchQuery,
  spanQuery,
  type UsageQuery,
  usageQuery,
  whatIfQuery,
} from './query-string.ts';
import { type Fee, ReadingTime } from './reading-time.ts';
import { createReports, type Subject } from './reports.ts';
import { whatIfReport } from './what-if.ts';

const PAGE_ROWS = 5000;
const NO_CREDENTIAL = 'Send your key or token as "Authorization: Bearer <token>".';

interface Reading {
  readonly res: HttpExchange['res'];
  readonly queryString: string;
  /** The client that is reading. Undefined for the admin token. */
  readonly own: Subject | undefined;
  paidFor<Result>(fee: Fee, read: () => Promise<Result>): Promise<Result>;
}

/** The usage page, and the JSON behind it. A client reads its own, and the admin token anyone's. */
export function usageRoutes(
  sources: Parameters<typeof createReports>[0],
  recent: Parameters<typeof createReports>[1] & { readonly traffic: TrafficRecorder },
  identifyOrRefuse: IdentifyOrRefuse,
  adminToken?: string,
): Routes {
  const { ledger, traffic } = recent;
  const reports = createReports(sources, recent);
  const operatorReports = createOperatorReports(sources);
  const readingTime = new ReadingTime();

  function route(answer: (reading: Reading) => Promise<void>): Route {
    return onlyGet(async (exchange) => {
      const { req, res, log } = exchange;
      const isAdmin = adminToken !== undefined && isSameSecret(bearerOf(req) ?? '', adminToken);
      const client = isAdmin ? undefined : await identifyOrRefuse(exchange);
      if (!isAdmin && !client) return;
      if (client?.isAnonymous || client?.isUnverified)
        return sendRefusal(res, rejected('INVALID_CREDENTIAL', NO_CREDENTIAL));
      if (client?.partnerId && !client.key)
        return sendRefusal(res, rejected('INSUFFICIENT_SCOPE', "Send the partner's key to read its usage."));
      // The ledger counts a user's requests as its partner's or its tenant's.
      const own = client?.payers[0];
      log.add({ client: own?.id });
      try {
        await answer({
          res,
          queryString: exchange.queryString,
          own,
          paidFor: (fee, read) =>
            own ? readingTime[res.headersSent ? 'spendWhenDue' : 'spend'](own.id, fee, read) : read(),
        });
      } catch (error) {
        const outage = databaseOutage(error);
        const refusal = error instanceof RefusalError ? error.refusal : outage && unavailable(outage);
        if (!refusal || res.headersSent) throw error;
        sendRefusal(res, refusal);
      }
    });
  }

  /** `subject` is undefined for an operator who names no client. */
  function clientRoute(
    answer: (reading: Reading & UsageQuery & { subject: Subject | undefined }) => Promise<void>,
  ): Route {
    return route(async (reading) => {
      const { res, own } = reading;
      const query = readQuery(usageQuery, reading.queryString);
      if (own && (query.client ?? own.id) !== own.id)
        return sendError(res, 403, 'FORBIDDEN', "Only the admin token may read another client's usage.");
      const subject = own ?? (query.client === undefined ? undefined : { id: query.client });
      await answer({ ...reading, ...query, subject });
    });
  }

  function operatorRoute<Query>(schema: z.ZodType<Query>, report: (query: Query) => Promise<object>): Route {
    return route(async ({ res, queryString, own }) => {
      if (own) return sendError(res, 403, 'FORBIDDEN', 'Only the admin token may read this report.');
      const query = readQuery(schema, queryString);
      await flushUsage();
      sendJson(res, 200, await report(query));
    });
  }

  const flushUsage = () => Promise.all([ledger.flush(), traffic.flush()]);

  return {
    ...USAGE_PAGE,
    '/v1/usage': clientRoute(async ({ res, own, subject, range, by, first, paidFor }) => {
      const periods = periodsOf(range);
      if (own) {
        const report = await paidFor('ledger', () => reports.client(own, periods, first));
        return sendJson(res, 200, { ...report, operator: null });
      }
      await flushUsage();
      if (!subject) return sendJson(res, 200, await operatorReports.ranking(periods, by, first));
      const report = await reports.client(subject, periods, first);
      sendJson(res, 200, { ...report, operator: await operatorReports.client(subject.id, periods, first) });
    }),
    '/v1/usage/budget': clientRoute(async ({ res, subject, paidFor }) => {
      sendJson(res, 200, await paidFor('budget', () => reports.budget(required(subject))));
    }),
    '/v1/usage.csv': clientRoute(({ res, subject, range, paidFor }) => {
      const span = { ...periodsOf(range), clientId: required(subject).id };
      return sendCsv(res, (first, after) =>
        paidFor('ledger', async () => {
          if (!after) await ledger.flush();
          return usageRows(sources.db, span, first, after);
        }),
      );
    }),
    '/v1/usage/clients': operatorRoute(searchQuery, ({ search }) => searchClients(sources, search)),
    '/v1/usage/visitors': operatorRoute(spanQuery, ({ range, first }) =>
      operatorReports.visitors(periodsOf(range), first),
    ),
    '/v1/usage/prices': operatorRoute(spanQuery, ({ range, first }) =>
      operatorReports.prices(periodsOf(range), first),
    ),
    '/v1/usage/what-if': operatorRoute(whatIfQuery, (query) => whatIfReport(sources, query)),
  };
}

function required(subject: Subject | undefined): Subject {
  if (subject) return subject;
  throw badRequest('With the admin token, name a client: "?client=prt_1".');
}

/** A month may hold millions of rows, so they are read a page at a time, as fast as the client takes them. */
async function sendCsv(
  res: ServerResponse,
  readPage: (first: number, after?: RowKey) => Promise<UsageRow[]>,
): Promise<void> {
  // Read before any header is set, so that its failure is an ordinary error.
  let page = await readPage(PAGE_ROWS);
  async function* lines() {
    yield USAGE_CSV_HEADER + usageCsvLines(page);
    for (let last = page[PAGE_ROWS - 1]; last; last = page[PAGE_ROWS - 1]) {
      page = await readPage(PAGE_ROWS, keyOfRow(last));
      yield usageCsvLines(page);
    }
  }

  res.setHeader('Content-Type', 'text/csv; charset=utf-8');
  res.setHeader('Content-Disposition', 'attachment; filename="usage.csv"');
  await pipeline(lines, res).catch((error: unknown) => {
    const hasHungUp = codeOf(error) === 'ERR_STREAM_PREMATURE_CLOSE';
    if (!hasHungUp) throw error;
  });
}
