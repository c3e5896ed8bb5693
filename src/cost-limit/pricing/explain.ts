import type { Branch, PlannedField } from './plan.ts';
import type { Price } from './price.ts';

/** An estimate costs one point, so it must not be a way to order megabytes. */
const MAX_EXPLAINED_FIELDS = 200;

export interface ExplainedField {
  readonly path: readonly string[];
  /** With everything beneath it, for one of the objects that hold it. */
  readonly requestedTotalCost: number;
  /** For a list, the items that were priced. */
  readonly count?: number;
  /** Nothing gives the list's size, so `count` is `pricing.defaultListSize`. The server may return more. */
  readonly isGuess?: true;
}

/** Where the points go, parents first: the fields that cost something, by their dearest type. */
export function explainPrice(price: Price): ExplainedField[] {
  const found: (ExplainedField & { share: number })[] = [];

  function walk(fields: readonly PlannedField[], parentPath: readonly string[], holders: number): void {
    for (const field of fields) {
      const requestedTotalCost = price.fieldCosts.get(field) ?? 0;
      if (requestedTotalCost === 0) continue;
      const path = [...parentPath, field.key];
      found.push({
        path,
        requestedTotalCost,
        ...(field.isList && { count: field.count }),
        ...(field.sizeOrigin?.source === 'guess' && { isGuess: true }),
        share: holders * requestedTotalCost,
      });
      if (field.count > 0) walk(dearest(price, field.branches)?.fields ?? [], path, holders * field.count);
    }
  }

  walk(price.plan.fields, [], 1);
  const kept = new Set(found.toSorted((a, b) => b.share - a.share).slice(0, MAX_EXPLAINED_FIELDS));
  return found.filter((entry) => kept.has(entry)).map(({ share: _, ...field }) => field);
}

function dearest({ branchCosts }: Price, branches: readonly Branch[]): Branch | undefined {
  return branches.toSorted((a, b) => (branchCosts.get(b) ?? 0) - (branchCosts.get(a) ?? 0))[0];
}
