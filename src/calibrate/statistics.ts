export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The least value that this share of the values do not exceed. NaN if there are none. */
export function quantile(values: readonly number[], share: number): number {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)] ?? Number.NaN;
}

export const median = (values: readonly number[]) => quantile(values, 0.5);

/** Spearman's, with equal values sharing a rank. NaN if either list is constant. */
export function rankCorrelation(xs: readonly number[], ys: readonly number[]): number {
  const dot = (a: number[], b: number[]) => sum(a.map((value, at) => value * (b[at] ?? 0)));
  const [a, b] = [centredRanks(xs), centredRanks(ys)];
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

function centredRanks(values: readonly number[]): number[] {
  const sorted = [...values.toSorted((a, b) => a - b).entries()];
  const last = new Map(sorted.map(([place, value]) => [value, place]));
  const first = new Map(sorted.reverse().map(([place, value]) => [value, place]));
  return values.map((value) => ((first.get(value) ?? 0) + (last.get(value) ?? 0) - values.length + 1) / 2);
}
