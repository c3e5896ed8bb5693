import { recordOf } from '../../client/json.ts';
import type { ExplainedField } from '../../cost-limit/pricing/explain.ts';
import type { CostReport, QuotaReport } from '../../cost-limit/settlement/report.ts';
import { bucketNow } from '../bucket.ts';
import { bar, type Child, element, figure } from '../dom.ts';
import { counted, duration, number } from '../format.ts';
import type { Marker } from './editors.ts';
import { fieldAt } from './operation.ts';
import { codeOf, problemOf, type Reply, retryAfterMsOf } from './reply.ts';
import { currentEstimate, isCurrent, type State, type Stream } from './state.ts';

const FIELDS_SHOWN = 3;
const SERVER_FAULTS = ['INTERNAL_SERVER_ERROR', 'SERVICE_UNAVAILABLE', 'UPSTREAM_FAILED'];
const STREAM_TITLES = { streaming: 'Running', ended: 'Ended', stopped: 'Stopped' };

/** The style cuts a long note, so the whole of it is also a tooltip. */
export const note = (text: string, className = '') => element('p', { className, title: text }, text);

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

/** Ranks fields by their points over the whole response, not counting their subfields. */
function mostExpensiveFields(fields: readonly ExplainedField[], limit: number) {
  const byPath = new Map<string, { path: string; points: number; items: number }>();
  // `fields` lists each parent before its subfields.
  for (const { path, requestedTotalCost, count = 1 } of fields) {
    const parent = byPath.get(path.slice(0, -1).join('.'));
    const parentCount = parent?.items ?? 1;
    const points = parentCount * requestedTotalCost;
    if (parent) parent.points -= points;
    byPath.set(path.join('.'), { path: path.join('.'), points, items: parentCount * count });
  }
  return [...byPath.values()]
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points)
    .slice(0, limit);
}

export function runView({ runs, tabId }: State): Child[] {
  const run = runs.get(tabId);
  if (!run) return [note('Run an operation to see what it is charged.')];
  if (run.status === 'waiting') return [figure('Running')];
  return run.status === 'answered' ? replyView(run.reply) : streamView(run);
}

export function countdownView({ runs, tabId }: State): Child[] {
  const run = runs.get(tabId);
  if (run?.status !== 'answered') return [];
  const wait = retryAfterMsOf(run.reply);
  if (wait === undefined) return [];
  const left = run.at + wait - performance.now();
  return [note(left > 0 ? `Retry in ${duration(left)}` : 'Ready to retry')];
}

function replyView(reply: Reply): Child[] {
  const cost = reply.extensions?.cost;
  if (reply.errors?.length)
    return [
      figure(failureOf(reply), cost && `${number(cost.charged)} charged`, 'problem'),
      problemNote(reply),
    ];
  if (!cost) return [note('The response does not report a cost.')];
  return [figure(number(cost.charged), 'charged'), note(costsOf(cost))];
}

function failureOf(reply: Reply): string {
  if (Object.values(recordOf(reply.data)).some((value) => value !== null)) return 'Partly failed';
  const nothingRan = reply.extensions?.cost?.actualQueryCost === null;
  return nothingRan && !SERVER_FAULTS.includes(codeOf(reply) ?? '') ? 'Refused' : 'Failed';
}

function costsOf({ requestedQueryCost, actualQueryCost }: CostReport): string {
  const actual = actualQueryCost === null ? 'nothing ran' : `actual ${number(actualQueryCost)}`;
  return `Requested ${number(requestedQueryCost ?? 0)} · ${actual}`;
}

/** If a quota refused the request, this also says what is left of it. */
function problemNote(reply: Reply): Child {
  const budget = reply.errors?.[0]?.extensions?.budget;
  const quota = (budget === 'daily' || budget === 'monthly') && reply.extensions?.cost?.[budget];
  return note(
    problemOf(reply) + (quota ? ` ${number(quota.remaining)} of ${number(quota.limit)} left.` : ''),
  );
}

function streamView({ status, events, charged, failure }: Stream): Child[] {
  return [
    figure(STREAM_TITLES[status], '', failure && 'problem'),
    note(`${counted(events, 'result')} · ${number(charged)} charged`),
    failure && problemNote(failure),
    status === 'stopped' && note('It runs until you stop it or leave its tab.'),
  ];
}

export function budgetView(state: State): Child[] {
  const { budget } = state;
  if (!budget?.cost.throttleStatus || !isCurrent(state, budget.headers))
    return [note('The next response will report it.')];
  const { throttleStatus, daily, monthly } = budget.cost;
  const { points, capacity, caption } = bucketNow({ ...throttleStatus, at: budget.at });
  return [
    figure(number(points), `of ${counted(capacity, 'point')}`),
    bar(points / capacity),
    note(caption),
    daily && quotaNote(daily, 'today'),
    monthly && quotaNote(monthly, 'this month'),
  ];
}

const quotaNote = ({ remaining, limit }: QuotaReport, period: string) =>
  note(`${number(remaining)} of ${number(limit)} left ${period}`);
