import { z } from 'zod';
import type { ExplainedField } from '../cost-limit/pricing/explain.ts';
import { InputError } from '../platform/errors.ts';
import { readJsonFile } from '../platform/text-file.ts';
import type { PricedOperation } from './pricing.ts';

const baselineShape = z.array(
  z.object({
    file: z.string(),
    operationName: z.string().nullable(),
    requestedQueryCost: z.number(),
    fields: z.array(
      z.object({ path: z.array(z.string()), requestedTotalCost: z.number(), count: z.number().optional() }),
    ),
  }),
);

export type EarlierOperation = z.infer<typeof baselineShape>[number];

export interface Comparison {
  readonly operation: PricedOperation;
  /** Undefined for a new operation. */
  readonly earlier: EarlierOperation | undefined;
}

export async function readBaseline(path: string): Promise<EarlierOperation[]> {
  const { data, error } = baselineShape.safeParse(await readJsonFile(path));
  if (data) return data;
  const where = error.issues[0]?.path.join('.') || 'the top level';
  throw new InputError(`${path} is not the output of "cafesocial cost --json" (see ${where}).`);
}

/** Pairs operations by file and name, in order. Those left over pair by name alone, since files move. */
export function compare(
  operations: readonly PricedOperation[],
  baseline: readonly EarlierOperation[],
): Comparison[] {
  const unpaired = new Set(baseline);
  function take({ operationName }: PricedOperation, file?: string) {
    const earlier = [...unpaired].find(
      (each) => each.operationName === operationName && (file ? each.file === file : operationName !== null),
    );
    if (earlier) unpaired.delete(earlier);
    return earlier;
  }
  const inSameFile = operations.map((operation) => take(operation, operation.file));
  return operations.map((operation, index) => ({ operation, earlier: inSameFile[index] ?? take(operation) }));
}

/** The fields where a rise starts: not those that are dearer only for what is beneath them, or above them. */
export function causesOfRise({ fields }: PricedOperation, earlier: EarlierOperation) {
  const earlierAt = (path: readonly string[]) => earlier.fields.find((each) => `${each.path}` === `${path}`);
  const dearer = fields
    .map((field) => ({ field, before: earlierAt(field.path) }))
    .filter(({ field, before }) => field.requestedTotalCost > (before?.requestedTotalCost ?? 0));
  const hasDearerChild = ({ path }: ExplainedField) =>
    dearer.some(({ field }) => `${field.path.slice(0, -1)}` === `${path}`);
  return dearer.filter(({ field, before }) =>
    before
      ? before.count !== field.count || !hasDearerChild(field)
      : field.path.length === 1 || earlierAt(field.path.slice(0, -1)),
  );
}
