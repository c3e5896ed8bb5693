import type { Sample } from '../control-plane/traffic/sampler.ts';
import { type CountedField, countFields, inseparableGroups } from './field-counts.ts';
import { fitTime, type TimeFit } from './fit-time.ts';
import type { Prices } from './reprice.ts';
import { median, rankCorrelation, sum } from './statistics.ts';
import { counted, type Finding, figure, listed } from './words.ts';

const MIN_TIMED_REQUESTS = 200;
const MIN_REQUESTS_FOR_A_FIELD = 30;
/** Of those with a weight, and of those with none. The commonest are fitted. */
const MAX_FIELDS = 300;
const MIN_CORRELATION = 0.2;
/** An object that was free could be asked for without limit. */
const MIN_WEIGHT = 0.1;
/** A smaller change is not worth a line in the policy. */
const MIN_CHANGE = 0.1;
/** A rare field is reported if it has this many requests, and they usually take this many times too long. */
const SLOW_RARE_FIELD = { requests: 3, times: 5 };

/** Fits time on the counts of fields. A weight changes only if the data shows clearly that it is wrong. */
export function learnWeights(
  all: readonly Sample[],
  prices: Prices,
  isKept: (field: CountedField) => boolean,
) {
  const findings = new Map<string, Finding>();
  const samples = all.filter(({ ms }) => ms !== null);
  if (samples.length < MIN_TIMED_REQUESTS) {
    const had = `The fit needs ${MIN_TIMED_REQUESTS} requests with a time, and had ${samples.length}.`;
    return { findings, notes: [`Too little evidence, so no weight is changed. ${had}`] };
  }

  const fields = countFields(samples, prices);
  const common = fields.filter(({ counts }) => counts.size >= MIN_REQUESTS_FOR_A_FIELD);
  const groups = [
    common.filter(({ weight }) => weight > 0),
    common.filter(({ weight }) => weight <= 0),
  ].flatMap((some) => inseparableGroups(some).slice(0, MAX_FIELDS));
  const requests = timedRequests(samples, fields, groups);
  const fit = fitTime(
    requests,
    groups.map(([{ weight }]) => Number(weight > 0)),
  );
  const times = requests.map(({ ms }) => ms);
  const isExplained = fit.overheadMs * times.length < 0.95 * sum(fit.predicted);
  if (!(isExplained && rankCorrelation(fit.predicted, times) >= MIN_CORRELATION))
    return {
      findings,
      notes: ['The fields that a request selects do not explain its time, so no weight is changed.'],
    };

  const notes = [
    `From ${counted(times.length, 'timed request')}, of which ${figure(fit.outliers)} were ignored as outliers. A point is ${figure(fit.msPerPoint)} ms, so that this traffic costs about as much as before.`,
  ];
  for (const [column, { ms, error }] of fit.measured) {
    const group = groups[column] ?? [];
    for (const field of group) {
      const [share, { names, weight, counts }] = [shareOf(field), field];
      const points = (share * ms) / fit.msPerPoint;
      const value = Math.max(MIN_WEIGHT, Number(points.toPrecision(2)));
      const isSlight = weight > 0 ? Math.abs(value / weight - 1) < MIN_CHANGE : points < MIN_WEIGHT;
      if (isSlight || names.some((name) => name.includes('.__'))) continue;
      const others = group.filter((other) => other !== field).flatMap((other) => other.names);
      const shared =
        others.length > 0 ? ` It always occurs with ${listed(others, 3)}, so they share their time.` : '';
      const time = `${figure(share * ms)} ± ${figure(share * error)} ms each, in ${counted(counts.size, 'request')}.`;
      if (isKept(field))
        notes.push(`${listed(names)} keeps your weight of ${weight}. It measures ${value}: ${time}`);
      else
        for (const name of names)
          findings.set(name, { value, evidence: `${time} It weighed ${weight}.${shared}` });
    }
  }
  const rare = fields.filter(({ weight, counts }) => weight > 0 && counts.size < MIN_REQUESTS_FOR_A_FIELD);
  if (rare.length > 0)
    notes.push(
      `Too little evidence, in under ${MIN_REQUESTS_FOR_A_FIELD} requests: ${listed(rare.flatMap(({ names }) => names))}.`,
    );
  return { findings, notes: [...notes, ...rare.flatMap((field) => noteIfSlow(field, times, fit))] };
}

/** A rare field keeps its weight, but the operator should know if that is far too low, as it often is for a login. */
function noteIfSlow({ names, counts }: CountedField, times: readonly number[], fit: TimeFit): string[] {
  const uses = [...counts.keys()].map((row) => ({ ms: times[row] ?? 0, predicted: fit.predicted[row] ?? 0 }));
  const ratio = median(uses.map(({ ms, predicted }) => ms / predicted));
  if (uses.length < SLOW_RARE_FIELD.requests || ratio < SLOW_RARE_FIELD.times) return [];
  const points = median(uses.map(({ ms, predicted }) => ms - predicted)) / fit.msPerPoint;
  return [
    `${listed(names)} may need a weight from you. Its ${counted(uses.length, 'request')} took about ${figure(points)} points more than their price.`,
  ];
}

/** Fields that occur together keep the proportions of their weights. */
function shareOf({ weight }: CountedField): number {
  return weight > 0 ? weight : 1;
}

/** Each group is one column of the fit. */
function timedRequests(
  samples: readonly Sample[],
  fields: readonly CountedField[],
  groups: readonly CountedField[][],
) {
  const columns = new Map(groups.flatMap((group, column) => group.map((field) => [field, column] as const)));
  const requests = samples.map(({ ms }) => ({
    ms: ms ?? 0,
    counts: new Map<number, number>(),
    otherPoints: 0,
  }));
  for (const field of fields) {
    const column = columns.get(field);
    for (const [row, count] of field.counts) {
      const request = requests[row];
      if (!request) continue;
      if (column === undefined) request.otherPoints += count * Math.max(0, field.weight);
      else request.counts.set(column, (request.counts.get(column) ?? 0) + count * shareOf(field));
    }
  }
  return requests.map((request) => ({ ...request, counts: [...request.counts] }));
}
