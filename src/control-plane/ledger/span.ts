import { badInput } from '../../platform/graphql/errors.ts';
import { PERIOD_MS, type Period, type Span } from './queries.ts';

/** A day of minutes, and a little more. */
const MAX_PERIODS = 1500;

export function checkedSpan<Given extends Span>(span: Given): Given {
  if (span.to < span.from) throw badInput('to', 'cannot be before "from"');
  return span;
}

/** By default, the shortest that the span is not too long for. The ledger holds only 90 days. */
export function periodFor({ from, to }: Span, wanted?: Period | null): Period {
  const fits = (period: Period) =>
    period === 'day' || to.getTime() - from.getTime() <= MAX_PERIODS * PERIOD_MS[period];
  if (wanted && !fits(wanted))
    throw badInput('period', `would split the span into more than ${MAX_PERIODS} parts`);
  return wanted ?? (['minute', 'hour'] as const).find(fits) ?? 'day';
}
