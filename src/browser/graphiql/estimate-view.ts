import type { ExplainedField } from '../../cost-limit/pricing/explain.ts';
import type { CostReport } from '../../cost-limit/settlement/report.ts';
import { bar, type Child, element, figure } from '../dom.ts';
import { counted, number } from '../format.ts';
import type { Marker } from './editors.ts';
import { mostExpensiveFields } from './expensive-fields.ts';
import { fieldAt } from './operation.ts';
import { note } from './parts.ts';
import { problemOf } from './reply.ts';
import { currentEstimate, type State } from './state.ts';

const FIELDS_SHOWN = 3;

export function estimateView({ estimate }: State): Child[] {
  if (!estimate) return [];
  const cost = estimate.reply.extensions?.cost;
  if (cost?.requestedQueryCost == null || cost.depth === undefined)
    return [note(problemOf(estimate.reply) || 'The response does not report a cost.')];
  const { requestedQueryCost: price, depth, fields = [] } = cost;
  const warning = warningOf(cost);
  const guesses = guessesIn(fields);
  return [
    figure(number(price), price === 1 ? 'point' : 'points', warning && 'problem'),
    note(`Depth ${depth}${estimate.operationName ? ` · ${estimate.operationName}` : ''}`),
    warning && note(warning, 'problem'),
    guesses && note(guesses),
  ];
}

export function fieldsView({ estimate }: State): Child[] {
  const cost = estimate?.reply.extensions?.cost;
  if (!cost?.fields) return [];
  return mostExpensiveFields(cost.fields, FIELDS_SHOWN).map(({ path, points }, index) =>
    element(
      'li',
      { className: index === 0 && warningOf(cost) ? 'problem' : '' },
      element('code', { title: path }, element('bdi', {}, path)),
      bar(points / (cost.requestedQueryCost ?? 1)),
      element('span', {}, number(points)),
    ),
  );
}

/** Marks the most expensive field of a draft that the budget would refuse. */
export function markerOf(state: State): Marker | undefined {
  const { draft } = state;
  const cost = currentEstimate(state)?.extensions?.cost;
  const warning = cost && warningOf(cost);
  const [field] = mostExpensiveFields(cost?.fields ?? [], 1);
  if (!warning || !field || !draft || 'problem' in draft) return undefined;
  const place = fieldAt(draft.operation, field.path.split('.'))?.name.loc;
  const message = `${warning} This field costs the most: ${counted(field.points, 'point')}.`;
  return place && { start: place.start, end: place.end, message };
}

/** Why the price does not fit, if a short wait would not help. */
function warningOf({ requestedQueryCost, throttleStatus, daily, monthly }: CostReport): string | undefined {
  if (!throttleStatus || throttleStatus.exempt) return undefined;
  const limits = [
    [throttleStatus.maxQueryCost, 'allowed for one request'],
    [monthly?.remaining, 'left this month'],
    [daily?.remaining, 'left today'],
  ] as const;
  for (const [limit, words] of limits)
    if (limit !== undefined && (requestedQueryCost ?? 0) > limit)
      return `Over the ${counted(limit, 'point')} ${words}.`;
  return undefined;
}

function guessesIn(fields: readonly ExplainedField[]): string | undefined {
  const [first, ...others] = fields.filter(({ isGuess }) => isGuess);
  if (!first) return undefined;
  const name = first.path.join('.');
  return others.length > 0
    ? `The sizes of ${name} and ${counted(others.length, 'other list')} are guesses.`
    : `The size of ${name} is a guess: ${counted(first.count ?? 0, 'item')}.`;
}
