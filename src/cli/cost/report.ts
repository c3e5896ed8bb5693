import type { AssumedSize, PricedOperation } from './pricing.ts';

const LINE_WIDTH = 100;

export function titleOf({ file, operationName }: PricedOperation): string {
  return `${operationName ?? 'The unnamed operation'} (${file})`;
}

/** Each field with all beneath it, for one of the objects that hold it. */
export function priceTree(operation: PricedOperation): string {
  const { requestedQueryCost: cost, depth, fields, worstCase } = operation;
  const rows = fields.map(({ path, requestedTotalCost, count }) => ({
    points: String(Math.round(requestedTotalCost * 100) / 100),
    name: `${'  '.repeat(path.length - 1)}${path.at(-1)}${count === undefined ? '' : ` × ${count}`}`,
  }));
  const width = Math.max(0, ...rows.map(({ points }) => points.length));
  return [
    `${titleOf(operation)}: ${cost} ${cost === 1 ? 'point' : 'points'}${worstCase ? ' in the worst case' : ''}, depth ${depth}`,
    ...rows.map(({ points, name }) => `  ${points.padStart(width)}  ${name}`),
    ...(worstCase ?? []).map(assumption),
  ].join('\n');
}

export function unsizedNote(lists: readonly string[], defaultListSize: number): string | undefined {
  if (lists.length === 0) return undefined;
  const lines = lists.join(', ').match(new RegExp(`\\S.{0,${LINE_WIDTH}}(?= |$)|\\S+`, 'g')) ?? [];
  return [
    `These lists have no size, and are priced at ${defaultListSize} items. Where one can hold more, give it @listSize or pricing.listSizes:`,
    ...lines.map((line) => `  ${line}`),
  ].join('\n');
}

function assumption({ field, argument, size, isLimit }: AssumedSize): string {
  const reason = isLimit ? 'the most allowed' : 'though it has no limit until limits.maxPageSize is set';
  return `  Worst case: "${argument}" of "${field}" has no value, and is priced at ${size}, ${reason}.`;
}
