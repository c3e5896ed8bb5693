import { Matrix } from 'ml-matrix';

/** A column that the freed ones explain this closely cannot be told from them. */
const MIN_INDEPENDENT_SHARE = 1e-4;

export interface Candidate {
  /** Columns of a later stage are tried only when no earlier one helps. */
  readonly stage: number;
  readonly mustRise: boolean;
  /** How many standard errors from 0 its coefficient must be. */
  readonly minErrors: number;
}

/**
 * Stepwise regression: finds the few columns whose coefficients the data shows to be other than 0.
 * `products` is the matrix of the columns' weighted cross products, with the response as its last column.
 * Returns the standard error of each chosen column.
 */
export function chooseColumns(
  products: Matrix,
  candidates: readonly Candidate[],
  rows: number,
): Map<number, number> {
  const swept = new Matrix(products);
  const response = candidates.length;
  const chosen = new Set<number>();
  // Exact data would otherwise make every rounding error significant.
  const variance = () =>
    Math.max(swept.get(response, response), 1e-9 * products.get(response, response)) / (rows - chosen.size);
  const errorOf = (column: number) => Math.sqrt(variance() * Math.abs(swept.get(column, column)));
  const strengthOf = (column: number) =>
    Math.abs(swept.get(column, response)) / errorOf(column) / (candidates[column]?.minErrors ?? 0);
  const mayJoin = (column: number) =>
    !chosen.has(column) &&
    swept.get(column, column) > MIN_INDEPENDENT_SHARE * products.get(column, column) &&
    !(candidates[column]?.mustRise && swept.get(column, response) < 0) &&
    strengthOf(column) > 1;
  const stageOf = (column: number) => candidates[column]?.stage ?? 0;

  for (let step = 0; step < 4 * candidates.length && chosen.size < rows / 10; step++) {
    const [weakest] = [...chosen]
      .filter((column) => strengthOf(column) < 0.95)
      .sort((a, b) => strengthOf(a) - strengthOf(b));
    const next =
      weakest ??
      [...candidates.keys()]
        .filter(mayJoin)
        .sort((a, b) => stageOf(a) - stageOf(b) || strengthOf(b) - strengthOf(a))[0];
    if (next === undefined) break;
    sweep(swept, next);
    if (!chosen.delete(next)) chosen.add(next);
  }
  return new Map([...chosen].map((column) => [column, errorOf(column)]));
}

/** The sweep operator moves a column into the regression, or back out of it. */
function sweep(matrix: Matrix, column: number): void {
  const pivot = matrix.get(column, column);
  const line = matrix.getRow(column);
  for (const [i, a] of line.entries()) {
    if (a === 0) continue;
    for (let j = 0; j < line.length; j++) matrix.set(i, j, matrix.get(i, j) - (a * (line[j] ?? 0)) / pivot);
  }
  const scaled = line.map((value, at) => (at === column ? -1 / pivot : value / Math.abs(pivot)));
  matrix.setRow(column, scaled).setColumn(column, scaled);
}
