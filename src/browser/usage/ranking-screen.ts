import type { RankingReport } from '../../control-plane/usage/operator-reports.ts';
import { choice, emptyState, untitledCard } from './controls.ts';
import {
  amountOf,
  cellsOf,
  clientLink,
  headingsOf,
  list,
  measuresOf,
  PEAK_HEADINGS,
  peakCells,
  recordingNotice,
  withShare,
} from './lists.ts';
import { spanOf, toolbar } from './periods.ts';
import type { Context, Screen } from './screen.ts';
import { goTo } from './view.ts';

/** The operator's first screen. */
export function rankingScreen(report: RankingReport, { view }: Context): Screen {
  const { mode, by, clients, hasMoreClients: hasMore } = report;
  const measures = measuresOf(by === 'wouldRefuse' || by === 'points' ? 'observe' : mode, clients);
  const most = Math.max(...clients.map((client) => amountOf(client, by)));
  const rows = clients.map((client) => [
    withShare(clientLink(view, client), amountOf(client, by) / most),
    ...cellsOf(measures, client),
    ...peakCells(client.peaks),
  ]);
  const headings = ['Client', ...headingsOf(measures), ...PEAK_HEADINGS];
  const body = [
    toolbar(
      view,
      choice('Rank by', measures, by, (by) => goTo({ ...view, by })),
    ),
    recordingNotice(report.recording, 'the peaks'),
    rows.length > 0
      ? untitledCard('Ranking', ...list(view, { label: 'Clients', headings, rows, hasMore }))
      : emptyState(`No clients in the ${spanOf(view)}`, 'Try a longer range, or another measure.'),
  ];
  return { title: 'Top clients', body };
}
