import type { VisitorsReport } from '../../control-plane/usage/operator-reports.ts';
import { number } from '../format.ts';
import { card, emptyState, note } from './controls.ts';
import { clientLink, list, PEAK_HEADINGS, peakCells, recordingNotice, withShare } from './lists.ts';
import { spanOf, toolbar } from './periods.ts';
import type { Context, Screen } from './screen.ts';

const ABOUT = 'Each address has its own bucket. The ledger counts them all as the client “anonymous”.';
const OTHERS =
  'The row of the quieter clients has all their requests, but only the points of the busiest in each minute.';

/** The callers with no credential, by address. */
export function visitorsScreen({ visitors, recording }: VisitorsReport, { view }: Context): Screen {
  const most = visitors.rows[0]?.points ?? 0;
  const rows = visitors.rows.map((it) => [
    withShare(clientLink(view, it), it.points / most),
    number(it.points),
    number(it.requests),
    ...peakCells(it),
  ]);
  const headings = ['Address', 'Points', 'Requests', ...PEAK_HEADINGS];
  const hasOthers = visitors.rows.some(({ id }) => !id.startsWith('ip:'));
  const body = [
    toolbar(view),
    recordingNotice(recording, 'these figures'),
    rows.length > 0
      ? card(
          'Callers with no credential',
          note(ABOUT),
          ...list(view, { ...visitors, label: 'Addresses', headings, rows }),
          hasOthers && note(OTHERS),
        )
      : emptyState(`No visitors in the ${spanOf(view)}`, 'A visitor is a caller with no credential.'),
  ];
  return { title: 'Visitors', body };
}
