import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { codeOf } from '../../platform/errors.ts';
import { USAGE_CSV_HEADER, usageCsvLines } from '../ledger/csv.ts';
import { keyOfRow, type RowKey } from '../ledger/queries.ts';
import type { UsageRow } from '../ledger/tables.ts';

const PAGE_ROWS = 5000;

/** A month may hold millions of rows, so they are read a page at a time, as fast as the client takes them. */
export async function sendCsv(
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
