import type { Policy } from '../control-plane/policy/policy.ts';
import type { RecordedPlan } from '../control-plane/traffic/chunk.ts';
import type { History } from '../control-plane/traffic/histories.ts';
import { Replay } from '../control-plane/traffic/replay.ts';
import { SCHEMA_PRICE } from '../cost-limit/pricing/weighing.ts';
import { type Demand, demandsOf, setAside, without } from './demand.ts';
import { sum } from './statistics.ts';
import type { Requests } from './traffic.ts';
import { counted, type Finding, figure, listed, percent } from './words.ts';

const LEARNED_TERMS = ['capacity', 'refillPerSecond', 'maxQueryCost'] as const;
/** Their terms are promises to customers, and set the tiers apart. So they may be raised, and are never lowered. */
const SOLD_PLANS = ['free', 'pro', 'business'];
const MIN_REQUESTS = 100;
/** A bucket holds this many seconds of its refill. */
const BURST_SECONDS = 60;
const MAX_POINTS = 1e9;
/** 1, 2, 3, 5, 7, 10, 15, 20, 30, 50… */
const ROUND_NUMBERS = [
  ...new Set(
    Array.from({ length: 9 }).flatMap((_, power) =>
      [1, 1.5, 2, 3, 5, 7, 10].map((step) => Math.ceil(step * 10 ** power)),
    ),
  ),
];

interface PlanOptions {
  /** The share of each plan's requests to admit, from 0 to 1. */
  readonly share: number;
  readonly policy: Pick<Policy, 'plans' | 'overload'>;
  /** The clients to leave out. By default, the outliers. */
  readonly exclude?: readonly string[] | undefined;
  /** No `maxQueryCost` is lower, so that a field with a new weight can still be used, however rare it is. */
  readonly leastQueryCost?: number;
  /** The terms that the operator's file has for a plan. */
  writtenTermsOf(plan: string): readonly string[];
}

/** The requests that a plan refuses, by client. With no terms, it has those that were recorded. */
type Refusals = (histories: Iterable<History>, terms?: RecordedPlan) => Map<string, number>;

/** For each plan that had traffic, finds the smallest round numbers that would have admitted the share. */
export function learnPlans(all: Requests, options: PlanOptions) {
  const { share, policy, exclude, leastQueryCost = 0, writtenTermsOf } = options;
  const maxWaitMs = policy.overload.maxWaitSeconds * 1000;
  const { ids, notes } = setAside(all.recorded, exclude, (name, histories) =>
    refusalsBy(name, maxWaitMs)(histories),
  );
  const [recorded, repriced] = [without(ids, all.recorded), without(ids, all.repriced)];
  const findings = new Map<string, Record<string, Finding>>();
  /** What plans would refuse beyond both the share and what they refused before. */
  const harms: string[] = [];
  for (const { name, histories, clients } of demandsOf(repriced)) {
    const terms = Object.hasOwn(policy.plans, name) ? policy.plans[name] : undefined;
    if (!terms) {
      notes.push(`${name}: left out, because CONFIG_FILE has no such plan.`);
      continue;
    }
    const requests = sum(clients.map((client) => client.requests));
    if (requests < MIN_REQUESTS) {
      notes.push(
        `${name}: too little evidence. A plan needs ${MIN_REQUESTS} requests, and this had ${requests}.`,
      );
      continue;
    }
    const present = { ...terms, name };
    const written = writtenTermsOf(name);
    const most = (measure: Exclude<keyof Demand, 'id'>) =>
      clients.reduce((peak, client) => Math.max(peak, client[measure]), 0);
    // A request needs its whole price to be left in the quota.
    const quotaNeeded = most('day') + most('largest');
    const mustRaiseQuota =
      !written.includes('dailyQuota') && quotaNeeded > (present.dailyQuota ?? quotaNeeded);
    const dailyQuota = mustRaiseQuota ? least((quota) => quota >= quotaNeeded) : present.dailyQuota;

    const refusals = refusalsBy(name, maxWaitMs);
    const refusedBefore = totalOf(refusals(recorded));
    const beyondShare = Math.floor(requests * (1 - share) + 1e-6);
    const mayRefuse = Math.min(beyondShare, refusedBefore);
    const isSold = SOLD_PLANS.includes(name);
    const smallest = smallestPlan(
      histories,
      { ...present, dailyQuota, exempt: false },
      // GraphiQL and code generators must still be able to introspect.
      { mayRefuse, leastQueryCost: Math.max(leastQueryCost, SCHEMA_PRICE) },
      refusals,
    );
    const plan = isSold ? atLeast(present, smallest) : smallest;
    const isEnough = () => totalOf(refusals(histories, present)) <= mayRefuse;
    const isKept = LEARNED_TERMS.some((term) => written.includes(term)) || (isSold && isEnough());
    const refused = refusals(histories, isKept ? present : plan);
    const outcome = outcomeOf(refused, requests, refusedBefore);
    if (totalOf(refused) > Math.max(beyondShare, refusedBefore)) harms.push(`${name}: ${outcome}`);
    if (isKept) {
      notes.push(`${name}: its terms are kept. ${outcome} The traffic suggests ${termsOf(smallest)}.`);
      continue;
    }

    findings.set(name, {
      capacity: {
        value: plan.capacity,
        evidence: `${counted(requests, 'request')} from ${counted(clients.length, 'client')}. The busiest second had ${counted(most('second'), 'point')}.`,
      },
      refillPerSecond: {
        value: plan.refillPerSecond,
        evidence: `Sized to admit ${percent(1 - mayRefuse / requests)} of them. The busiest minute had ${counted(most('minute'), 'point')}.`,
      },
      maxQueryCost: {
        value: plan.maxQueryCost,
        evidence: `The largest request was priced at ${figure(most('largest'))}.`,
      },
      ...(mustRaiseQuota && {
        dailyQuota: {
          value: dailyQuota ?? 0,
          evidence: `The busiest day had ${figure(most('day'))} points, which the default would refuse.`,
        },
      }),
    });
    notes.push(`${name}: ${termsOf(plan)}. ${outcome}`);
  }
  return { findings, notes, harms };
}

function termsOf({ capacity, refillPerSecond, maxQueryCost }: RecordedPlan): string {
  return `capacity ${figure(capacity)}, refillPerSecond ${figure(refillPerSecond)} and maxQueryCost ${figure(maxQueryCost)}`;
}

function atLeast(present: RecordedPlan, learned: RecordedPlan): RecordedPlan {
  const raised = LEARNED_TERMS.map((term) => [term, Math.max(present[term], learned[term])]);
  return { ...learned, ...Object.fromEntries(raised) };
}

/** A plan is judged alone. The other payers of its requests are exempt, since their plans are being sized too. */
function refusalsBy(name: string, maxWaitMs: number): Refusals {
  return (histories, terms) => {
    const refused = new Map<string, number>();
    const payerOf = ({ id, plan }: { id: string; plan: RecordedPlan }) => ({
      id,
      plan: plan.name === name ? (terms ?? plan) : { ...plan, exempt: true },
    });
    for (const history of histories) {
      const replay = new Replay({
        maxWaitMs,
        payersOf: ([first, ...others]) => [payerOf(first), ...others.map(payerOf)],
        onRefused: (_, { id }) => refused.set(id, (refused.get(id) ?? 0) + 1),
      });
      for (const request of history) replay.add(request);
      replay.finish();
    }
    return refused;
  };
}

const totalOf = (refused: ReadonlyMap<string, number>) => sum([...refused.values()]);

/** Up to half of the refusals may be for a request's size, so that one freak does not set `maxQueryCost`. */
function smallestPlan(
  histories: readonly History[],
  present: RecordedPlan,
  { mayRefuse, leastQueryCost }: { mayRefuse: number; leastQueryCost: number },
  refusals: Refusals,
): RecordedPlan {
  const refusedBy = (terms: RecordedPlan, some: Iterable<History> = histories) =>
    totalOf(refusals(some, terms));
  const boundless = { name: present.name, capacity: 2 * MAX_POINTS, refillPerSecond: MAX_POINTS };
  const maxQueryCost = least(
    (cost) => cost >= leastQueryCost && refusedBy({ ...boundless, maxQueryCost: cost }) <= mayRefuse / 2,
  );
  // No bucket admits what the plan's other terms refuse.
  const allowed = Math.max(mayRefuse, refusedBy({ ...present, ...boundless, maxQueryCost }));
  const planAt = (refillPerSecond: number) => ({
    ...present,
    capacity: Math.min(Math.max(BURST_SECONDS * refillPerSecond, 2 * maxQueryCost), 2 * MAX_POINTS),
    refillPerSecond,
    maxQueryCost,
  });

  // A bucket that was widened for one large reservation could hold a whole recording, with no refill at all.
  function* spending() {
    for (const history of histories)
      yield history.map((it) =>
        it.price > maxQueryCost ? it : { ...it, price: Math.min(it.price, it.charged) },
      );
  }
  function keepsUp(refillPerSecond: number): boolean {
    const capacity = BURST_SECONDS * refillPerSecond;
    const terms = { ...boundless, capacity, refillPerSecond, maxQueryCost: Math.min(capacity, maxQueryCost) };
    return refusedBy(terms, spending()) <= mayRefuse;
  }
  return planAt(least((refill) => keepsUp(refill) && refusedBy(planAt(refill)) <= allowed));
}

/** The least round number that is enough, by bisection. */
function least(isEnough: (value: number) => boolean): number {
  let [low, high] = [0, ROUND_NUMBERS.length - 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (isEnough(ROUND_NUMBERS[middle] ?? MAX_POINTS)) high = middle;
    else low = middle + 1;
  }
  return ROUND_NUMBERS[high] ?? MAX_POINTS;
}

function outcomeOf(refused: ReadonlyMap<string, number>, requests: number, before: number): string {
  const outcome = `They would have refused ${figure(totalOf(refused))} of ${counted(requests, 'request')}, and the terms in force ${figure(before)}.`;
  const named = [...refused].sort((a, b) => b[1] - a[1]).map(([id, count]) => `${id} (${figure(count)})`);
  return named.length > 0 ? `${outcome} Refused: ${listed(named)}.` : outcome;
}
