import { recordOf } from '../../client/json.ts';
import type { CostReport } from '../../cost-limit/settlement/report.ts';
import { type Child, figure } from '../dom.ts';
import { counted, duration, number } from '../format.ts';
import { note } from './parts.ts';
import { codeOf, problemOf, type Reply, retryAfterMsOf } from './reply.ts';
import type { State, Stream } from './state.ts';

const SERVER_FAULTS = ['INTERNAL_SERVER_ERROR', 'SERVICE_UNAVAILABLE', 'UPSTREAM_FAILED'];
const STREAM_TITLES = { streaming: 'Running', ended: 'Ended', stopped: 'Stopped' };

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
