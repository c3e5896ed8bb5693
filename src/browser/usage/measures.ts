import type { Totals } from '../../control-plane/ledger/queries.ts';
import type { Peaks } from '../../control-plane/traffic/queries.ts';
import type { Heading } from '../../control-plane/usage/reports.ts';
import { number } from '../format.ts';
import type { View } from './view.ts';

export type Measure = readonly [key: View['by'], label: string];

const ENFORCING: readonly Measure[] = [
  ['cost', 'Points'],
  ['requests', 'Requests'],
  ['throttled', 'Throttled'],
];
const OBSERVING: readonly Measure[] = [
  ['cost', 'Would be charged'],
  ['points', 'Charged'],
  ['requests', 'Requests'],
  ['throttled', 'Throttled'],
  ['wouldRefuse', 'Would be refused'],
];

/** Rows from before limits were enforced keep the measures of observe mode. */
export function measuresOf(mode: Heading['mode'], rows: readonly Totals[]): readonly Measure[] {
  return mode === 'observe' || rows.some(({ wouldRefuse }) => wouldRefuse > 0) ? OBSERVING : ENFORCING;
}

export function amountOf(totals: Totals, key: View['by']): number {
  return key === 'cost' ? totals.points + totals.wouldCharge : totals[key];
}

export const headingsOf = (measures: readonly Measure[]) => measures.map(([, label]) => label);

export const cellsOf = (measures: readonly Measure[], totals: Totals) =>
  measures.map(([key]) => number(amountOf(totals, key)));

export const PEAK_HEADINGS = ['Largest request', 'Peak points a second'];

export const peakCells = (peaks: Peaks | null) =>
  peaks ? [number(peaks.largest), number(peaks.peakSecond)] : ['–', '–'];
