import type { Sample } from '../control-plane/traffic/sampler.ts';
import { groupBy } from '../utils/group-by.ts';
import { type TimedSample, uncontended } from './contention.ts';
import {
  type CountedField,
  countFields,
  type FieldFinding,
  measureFields,
  withWeights,
} from './measure-fields.ts';
import { actualCost, type Prices } from './reprice.ts';
import { isClearGain, median, quantile, rankCorrelation, sum } from './statistics.ts';
import { isHeldOut } from './traffic.ts';
import { counted, figure, listed } from './words.ts';

const MIN_TIMED_REQUESTS = 200;
/** A field with more has enough held-out requests to sway the test of the whole fit. */
const MAX_RARE_REQUESTS = 100;
/** Three quarters of a rare field's requests must take this many times as long as their price predicts. */
const MIN_SLOWNESS = 3;

/** Learns weights from the uncontended times, and keeps them only if they fit the held-out ones clearly better. */
export function learnWeights(
  all: readonly Sample[],
  prices: Prices,
  isKept: (field: CountedField) => boolean,
) {
  const quiet = uncontended(all, prices);
  const { samples, thinned } = balanced(quiet.samples);
  const unseen = samples.filter(isHeldOut);
  const busy = quiet.timed - quiet.samples.length;
  const notes = [
    ...(busy > 0
      ? [
          `The times of ${counted(busy, 'request')} are not used. They began with over ${figure(quiet.most)} running at once, and may hold a wait for the others.`,
        ]
      : []),
    ...(thinned === undefined
      ? []
      : [`${thinned} sent many of the requests, so some are left out, until it has a third of them.`]),
  ];
  if (samples.length < MIN_TIMED_REQUESTS) {
    const had = `The fit needs ${MIN_TIMED_REQUESTS} requests with a start and an uncontended time, and had ${samples.length}.`;
    return {
      findings: [],
      unseen,
      notes: [...notes, `Too little evidence, so no weight is changed. ${had}`],
    };
  }

  const seen = samples.filter((sample) => !isHeldOut(sample));
  const fit = measureFields(seen, prices);
  const proposed = fit?.findings.filter(({ field }) => !isKept(field)) ?? [];
  const isAdopted = fit && fitsBetter(unseen, fit.overheadMs, prices, withWeights(prices, proposed));
  if (!fit) notes.push('The fields that a request selects do not explain its time.');
  else if (isAdopted)
    notes.push(
      `From ${counted(seen.length, 'timed request')}. A point is ${figure(fit.msPerPoint)} ms, so that this traffic costs about as much as before.`,
    );
  else notes.push(`No new weights were clearly better on ${counted(unseen.length, 'held-out request')}.`);
  for (const { field, value } of fit?.findings ?? [])
    if (isKept(field))
      notes.push(`${listed(field.names)} keeps your weight of ${field.weight}. It measures ${value}.`);

  const adopted = isAdopted ? proposed : [];
  const settled = new Set(adopted.flatMap(({ field }) => field.names));
  const isOpen = (field: CountedField) => !isKept(field) && !field.names.some((name) => settled.has(name));
  const rare = slowRareFields(quiet.samples, prices, fit ?? flatFit(seen, prices), isOpen);
  return { findings: [...adopted, ...rare], unseen, notes };
}

/** To the two places that the report shows. NaN if the costs or the times are all equal. */
export function correlationOf(samples: readonly TimedSample[], prices: Prices): number {
  const costs = samples.map((sample) => actualCost(sample, prices));
  const times = samples.map(({ ms }) => ms);
  return Number(rankCorrelation(costs, times).toFixed(2));
}

/** Times must be predicted more closely, and put in no worse an order. */
function fitsBetter(unseen: readonly TimedSample[], overheadMs: number, before: Prices, after: Prices) {
  function errorsAt(prices: Prices): number[] {
    const priced = unseen.map((sample) => ({ ms: sample.ms, cost: actualCost(sample, prices) }));
    const msPerPoint = median(priced.map(({ ms, cost }) => Math.max(0, ms - overheadMs) / cost));
    return priced.map(({ ms, cost }) =>
      Math.abs(Math.log((ms + 0.01) / (overheadMs + cost * msPerPoint + 0.01))),
    );
  }
  const [old, learned] = [errorsAt(before), errorsAt(after)];
  const isOrderWorse = correlationOf(unseen, after) < correlationOf(unseen, before);
  return !isOrderWorse && isClearGain(old.map((error, at) => error - (learned[at] ?? 0)));
}

/** Cuts the busiest client's samples to a third of all, if the others have enough for a fit. */
function balanced(samples: readonly TimedSample[]) {
  const [busiest = [], ...rest] = [...groupBy(samples, ({ clientId }) => clientId).values()].sort(
    (a, b) => b.length - a.length,
  );
  const others = rest.flat();
  const most = Math.ceil(others.length / 2);
  if (busiest.length <= most || others.length + most < MIN_TIMED_REQUESTS) return { samples };
  const kept = busiest.toSorted((a, b) => a.draw - b.draw).slice(0, most);
  return { samples: [...others, ...kept], thinned: kept[0]?.clientId };
}

/** For traffic whose time does not follow its fields. */
function flatFit(samples: readonly TimedSample[], prices: Prices) {
  const overheadMs = median(samples.map(({ ms }) => ms));
  const meanCost = sum(samples.map((sample) => actualCost(sample, prices))) / samples.length;
  return { overheadMs, msPerPoint: overheadMs / meanCost, findings: [] };
}

/** Finds the fields, such as a login, that are too rare for the fit and far too cheap. */
function slowRareFields(
  samples: readonly TimedSample[],
  prices: Prices,
  { overheadMs, msPerPoint, findings }: NonNullable<ReturnType<typeof measureFields>>,
  isOpen: (field: CountedField) => boolean,
): FieldFinding[] {
  const rare = countFields(samples, prices).filter(
    (field) => field.counts.size < MAX_RARE_REQUESTS && isOpen(field) && !field.names[0]?.includes('.__'),
  );
  const names = new Set(rare.flatMap((field) => field.names));
  // The time that other fields were measured to take is not blamed on these.
  let known = withWeights(
    prices,
    findings.filter(({ field }) => !field.names.some((name) => names.has(name))),
  );
  const slow: FieldFinding[] = [];
  // Of fields that occur together the outermost comes first, and takes the time.
  for (const field of rare) {
    const uses = [...field.counts].flatMap(([row, count]) => {
      const sample = samples[row];
      return sample
        ? { ms: sample.ms, count, priceMs: overheadMs + msPerPoint * actualCost(sample, known) }
        : [];
    });
    const slowness = uses.map(({ ms, priceMs }) => ms / priceMs);
    if (!(msPerPoint > 0 && quantile(slowness, 0.25) >= MIN_SLOWNESS)) continue;
    const missing = uses.map(({ ms, priceMs, count }) => (ms - priceMs) / count);
    // Each request is held out in turn, and predicted from the others.
    const gains = uses.map(({ ms, priceMs, count }, at) => {
      const learnedMs = priceMs + count * median(missing.toSpliced(at, 1));
      return Math.abs(Math.log(ms / priceMs)) - Math.abs(Math.log(ms / learnedMs));
    });
    if (!isClearGain(gains)) continue;
    const finding = {
      field,
      value: Number((field.weight + median(missing) / msPerPoint).toPrecision(2)),
      evidence: `${figure(median(missing))} ms each more than its price, in ${counted(uses.length, 'request')}. It weighed ${field.weight}.`,
    };
    slow.push(finding);
    known = withWeights(known, [finding]);
  }
  return slow;
}
