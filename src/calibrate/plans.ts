import { PERIOD_MS } from '../control-plane/ledger/span.ts';
import type { PlanTerms } from '../control-plane/policy/plans.ts';
import { type ClientMinute, roundUp } from '../control-plane/traffic/client-minutes.ts';
import { type History, historiesOf, type ReplayedPlan, replay } from '../control-plane/traffic/replay.ts';
import { SCHEMA_PRICE } from '../cost-limit/pricing/weighing.ts';
import { groupBy } from '../utils/group-by.ts';
import { sum } from './statistics.ts';
import { counted, type Finding, figure, listed, percent } from './words.ts';

const LEARNED_TERMS = ['capacity', 'refillPerSecond', 'maxQueryCost'];
const MIN_REQUESTS = 100;
/** A bucket holds this many seconds of its refill. */
const BURST_SECONDS = 60;
const MAX_POINTS = 1e9;

interface PlanOptions {
  /** The share of each plan's requests to admit, from 0 to 1. */
  readonly share: number;
  readonly inForce: Readonly<Record<string, PlanTerms>>;
  /** The terms that the operator's file has for a plan. */
  writtenTermsOf(plan: string): readonly string[];
}

/** For each plan that had traffic, finds the smallest round numbers that would have admitted the share. */
export function learnPlans(rows: readonly ClientMinute[], { share, inForce, writtenTermsOf }: PlanOptions) {
  const findings = new Map<string, Record<string, Finding>>();
  const notes: string[] = [];
  for (const [name, minutes] of groupBy(rows, ({ plan }) => plan)) {
    const present = Object.hasOwn(inForce, name) ? inForce[name] : undefined;
    if (!present) {
      notes.push(`${name}: left out, because CONFIG_FILE has no such plan.`);
      continue;
    }
    const histories = historiesOf(minutes);
    const requests = sum(minutes.map((minute) => minute.requests));
    if (requests < MIN_REQUESTS) {
      notes.push(
        `${name}: too little evidence. A plan needs ${MIN_REQUESTS} requests, and this had ${requests}.`,
      );
      continue;
    }
    const written = writtenTermsOf(name);
    const plan = smallestPlan(histories, Math.floor(requests * (1 - share) + 1e-6));
    const proposed = `capacity ${figure(plan.capacity)}, refillPerSecond ${figure(plan.refillPerSecond)} and maxQueryCost ${figure(plan.maxQueryCost)}`;
    if (LEARNED_TERMS.some((term) => written.includes(term))) {
      notes.push(
        `${name}: your terms are kept. ${outcomeOf(histories, present, requests)} The traffic suggests ${proposed}.`,
      );
      continue;
    }

    const peaks = peaksOf(histories);
    const mustRaiseQuota = !written.includes('dailyQuota') && peaks.day > (present.dailyQuota ?? peaks.day);
    const dailyQuota = mustRaiseQuota ? Math.min(roundUp(peaks.day), 2 * MAX_POINTS) : present.dailyQuota;
    const basis = `${counted(requests, 'request')} from ${counted(histories.length, 'client')}`;
    findings.set(name, {
      capacity: {
        value: plan.capacity,
        evidence: `${basis}. The busiest second had ${counted(Math.ceil(peaks.second), 'point')}.`,
      },
      refillPerSecond: {
        value: plan.refillPerSecond,
        evidence: `Sized to admit ${percent(share)} of them. The busiest minute had ${counted(Math.ceil(peaks.minute), 'point')}.`,
      },
      maxQueryCost: {
        value: plan.maxQueryCost,
        evidence: `The largest request was priced at ${figure(peaks.request)}.`,
      },
      ...(mustRaiseQuota && {
        dailyQuota: {
          value: dailyQuota ?? 0,
          evidence: `The busiest day had ${figure(peaks.day)} points, which the default would refuse.`,
        },
      }),
    });
    notes.push(`${name}: ${proposed}. ${outcomeOf(histories, { ...plan, dailyQuota }, requests)}`);
    if (plan.maxQueryCost < SCHEMA_PRICE)
      notes.push(
        `${name}: introspection costs ${SCHEMA_PRICE}, so these terms refuse GraphiQL and code generators. To allow them, raise maxQueryCost and capacity to at least that.`,
      );
  }
  return { findings, notes };
}

/** Up to half of the refusals may be for a request's size, so that one freak does not set `maxQueryCost`. */
function smallestPlan(histories: readonly History[], mayRefuse: number): ReplayedPlan {
  const refusedBy = (plan: ReplayedPlan, some = histories) =>
    sum(some.map((history) => sum(replay(history, plan))));
  const boundless = { capacity: Number.MAX_VALUE, refillPerSecond: MAX_POINTS };
  const maxQueryCost = least((cost) => refusedBy({ ...boundless, maxQueryCost: cost }) <= mayRefuse / 2);
  const planAt = (refillPerSecond: number) => ({
    capacity: Math.min(Math.max(BURST_SECONDS * refillPerSecond, 2 * maxQueryCost), 2 * MAX_POINTS),
    refillPerSecond,
    maxQueryCost,
  });
  // A bucket that was widened for one large reservation could hold a whole recording, with no refill at all.
  const spending = historiesOf(histories.flat().map((minute) => ({ ...minute, largest: 0 })));
  const keepsUp = (refillPerSecond: number) =>
    refusedBy({ capacity: BURST_SECONDS * refillPerSecond, refillPerSecond, maxQueryCost }, spending) <=
    mayRefuse;
  return planAt(least((refill) => keepsUp(refill) && refusedBy(planAt(refill)) <= mayRefuse));
}

function least(isEnough: (value: number) => boolean): number {
  let value = 1;
  while (value < MAX_POINTS && !isEnough(value)) value = roundUp(value + 1);
  return value;
}

function outcomeOf(histories: readonly History[], plan: ReplayedPlan, requests: number): string {
  const refused = histories
    .map((history) => ({ client: history[0].clientId, count: sum(replay(history, plan)) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  const admitted = `They would have admitted ${percent(1 - sum(refused.map(({ count }) => count)) / requests)} of ${counted(requests, 'request')}.`;
  const named = refused.map(({ client, count }) => `${client} (${figure(count)})`);
  return named.length > 0 ? `${admitted} Refused: ${listed(named)}.` : admitted;
}

function peaksOf(histories: readonly History[]) {
  const minutes = histories.flat();
  const most = (values: readonly number[]) => values.reduce((a, b) => Math.max(a, b), 0);
  const days = histories.flatMap((history) => [
    ...groupBy(history, ({ minute }) => Math.floor(minute / PERIOD_MS.day)).values(),
  ]);
  return {
    request: most(minutes.map(({ largest }) => largest)),
    second: most(minutes.map(({ peakSecond }) => peakSecond)),
    minute: most(minutes.map(({ points }) => points)),
    day: most(days.map((day) => sum(day.map(({ points }) => points)))),
  };
}
