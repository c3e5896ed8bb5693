import type { Sample } from '../control-plane/traffic/sampler.ts';
import { table } from '../platform/terminal/table.ts';
import { actualCost, type Prices, requestedCost } from './reprice.ts';
import { median, rankCorrelation } from './statistics.ts';
import { counted, percent } from './words.ts';

/** How well the old and the new prices fit requests that nothing was learned from. */
export function accuracyTable(unseen: readonly Sample[], before: Prices, after: Prices): string {
  if (unseen.length === 0)
    return 'There were too few requests to keep any back, so the result is not judged.';
  const [old, learned] = [measure(unseen, before), measure(unseen, after)];
  const rows = [...old].map(([label, value]) => ({
    measure: label,
    before: value,
    after: learned.get(label),
  }));
  return `On ${counted(unseen.length, 'request')} that the fit did not see:\n\n${table(rows, '')}`;
}

function measure(samples: readonly Sample[], prices: Prices): Map<string, string> {
  const priced = samples.map((sample) => ({
    requested: requestedCost(sample, prices),
    actual: actualCost(sample, prices),
    ms: sample.ms,
  }));
  const tooLow = priced.filter(({ requested, actual }) => requested < actual).length;
  const timed = priced.filter(({ ms }) => ms !== null);
  const withTime = (cost: 'requested' | 'actual') => {
    const correlation = rankCorrelation(
      timed.map((each) => each[cost]),
      timed.map(({ ms }) => ms ?? 0),
    );
    return Number.isNaN(correlation) ? '-' : correlation.toFixed(3);
  };
  return new Map([
    ['Priced too low', `${tooLow} (${percent(tooLow / priced.length)})`],
    [
      'Median of requested over actual cost',
      median(priced.map(({ requested, actual }) => requested / actual)).toFixed(2),
    ],
    ['Rank correlation of requested cost and time', withTime('requested')],
    ['Rank correlation of actual cost and time', withTime('actual')],
  ]);
}
