import type { WhatIfReport } from '../../control-plane/usage/what-if.ts';
import { box, type Child, element, fill } from '../dom.ts';
import { number } from '../format.ts';
import { barChart } from './chart.ts';
import { button, card, emptyState, figures, note, untitledCard } from './controls.ts';
import { clientLink, list, recordingNotice, withShare } from './lists.ts';
import { labelsOf, periodsTable, spanOf, toolbar } from './periods.ts';
import type { Context, Screen } from './screen.ts';
import type { View } from './view.ts';
import { whatIfForm } from './what-if-form.ts';

const ESTIMATE =
  'This estimate errs high, because it takes the worst order of the requests within each minute. It tries only these ' +
  'four limits, starts with a full bucket and quota, and lacks the points of requests that were really refused.';

const percent = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2 }).format;

/** Which of the recorded requests a plan would have refused. */
export function whatIfScreen(report: WhatIfReport, { view, signal }: Context): Screen {
  const { client, totals } = report;
  const results =
    totals.requests > 0
      ? [overTime(report, signal), !client && whose(report, view), policy(report)]
      : [emptyState(`No recorded requests in the ${spanOf(view)}`, 'Try a longer range, or other clients.')];
  const body = [
    untitledCard('Terms', whatIfForm(report, view)),
    toolbar(view),
    recordingNotice(report.recording, 'these figures'),
    ...results,
  ];
  return {
    title: client ? `What if: ${client.name ?? client.id}` : 'What if',
    subtitle: client?.name && client.id,
    body,
  };
}

function overTime(report: WhatIfReport, signal: AbortSignal): Child {
  const { period, totals, overTime } = report;
  const labels = labelsOf(report);
  const title = `Requests by ${period}, UTC. The orange part would be refused.`;
  const [values, refused] = [overTime.map((it) => it.requests), overTime.map((it) => it.refused)];
  const rows = overTime.flatMap((it, index) =>
    it.requests > 0 ? [[labels[index], number(it.requests), number(it.refused)]] : [],
  );
  return untitledCard(
    'Estimate',
    figures([
      ['Requests', number(totals.requests)],
      ['Would be refused', number(totals.refused)],
      ['Share', percent(totals.refused / totals.requests)],
    ]),
    barChart({ title, labels, values, refused, isMain: true }, signal),
    note(ESTIMATE),
    periodsTable(['Requests', 'Would be refused'], rows),
  );
}

function whose({ clients, totals }: WhatIfReport, view: View): Child {
  const rows = clients.rows.map((it) => [
    withShare(clientLink(view, it), it.refused / totals.refused),
    number(it.refused),
    number(it.requests),
  ]);
  const headings = ['Client', 'Would be refused', 'Requests'];
  return (
    rows.length > 0 &&
    card('Whose requests', ...list(view, { ...clients, label: 'Refused clients', headings, rows }))
  );
}

function policy({ policy, client, plan }: WhatIfReport): Child {
  const text = element('pre', {}, policy);
  const status = element('span', { role: 'status' });
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(policy);
      fill(status, 'Copied.');
    } catch {
      // A page that is served by plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(text);
      fill(status, 'The text is selected. Copy it with your keyboard.');
    }
  }
  const command = element('code', {}, `cafesocial clients update ID --plan ${plan}`);
  const assign =
    client &&
    (plan === 'anonymous'
      ? note('All visitors share this plan.')
      : note('Then give the client that plan: ', command));
  return card(
    'As policy',
    note('Merge this into your policy file.'),
    text,
    assign,
    box('actions', button('Copy as policy', copy), status),
  );
}
