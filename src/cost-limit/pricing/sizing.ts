import {
  getNamedType,
  isSpecifiedScalarType,
  Kind,
  parse,
  type SelectionSetNode,
  type ValueNode,
  valueFromASTUntyped,
} from 'graphql';
import { isRecord } from '../../utils/is-record.ts';
import { type Refusal, rejected } from '../refusal.ts';
import { MAX_SLICING_LIST_LENGTH } from './limits.ts';
import { UNKNOWN } from './operation.ts';
import type { PageSize, SizeOrigin } from './plan.ts';
import { PriceListError } from './price-list-error.ts';
import {
  type Field,
  type Input,
  inputsAlong,
  isEntities,
  isList,
  mayHaveField,
  valueAt,
} from './schema-elements.ts';

type Path = readonly string[];

/** The specification of connections says that 0 of these is an empty page. */
const RELAY_SIZES: readonly unknown[] = ['first', 'last'];

/** The arguments of `@listSize`. */
export interface ListSize {
  readonly assumedSize?: number | undefined;
  readonly slicingArguments?: readonly string[] | undefined;
  readonly sizedFields?: readonly string[] | undefined;
  readonly requireOneSlicingArgument?: boolean | undefined;
}

/** With what the conventions make of a field. */
export interface InferredListSize extends ListSize {
  /** Arguments that look like page sizes. They apply if no `slicingArguments` are named. */
  readonly inferredArguments?: readonly string[];
}

/** A `@listSize`, with its names looked up in the schema. */
export interface Sizing {
  /** Each is an argument, then the input fields that lead from it to the size. */
  readonly slicers: readonly (readonly Input[])[];
  readonly areSlicersNamed: boolean;
  readonly slicerRequired: boolean;
  readonly assumedSize: number | undefined;
  readonly sizedPaths: readonly Path[];
}

export interface Size extends SizeOrigin {
  readonly size: number;
}

export interface OwnSize extends Size {
  readonly pageSize?: PageSize | undefined;
}

/** A size that an ancestor hands to the list at `path` beneath it. */
export interface HandedSize extends Size {
  readonly path: Path;
}

/** Gives the size to price when it rests on an unknown variable. `most` may be infinite. */
export type OnUnknownSize = (size: { field: string; argument: string; most: number }) => number;

export interface SizeProblem {
  readonly refusal: Refusal;
  readonly isMissing: boolean;
}

export interface SizeRules {
  readonly maxPageSize: number;
  readonly unboundedSize: number | null;
  /** Whether a value of a built-in scalar may be of any kind. */
  readonly hasLenientInputs: boolean;
  readonly onUnknownSize: OnUnknownSize | undefined;
  /** Each size that breaks a rule is added, and still gets a price. */
  readonly problems: SizeProblem[];
}

export function sizingOf(field: Field, coordinate: string, listSize: InferredListSize): Sizing {
  const slicers = (listSize.slicingArguments ?? listSize.inferredArguments ?? []).map((dotted) => {
    const inputs = inputsAlong(field, dotted);
    if (inputs) return inputs;
    throw new PriceListError(`The list size of ${coordinate} names "${dotted}", which it does not take.`);
  });
  const sizedPaths = (listSize.sizedFields ?? []).flatMap((sizedField) =>
    sizedPathsOf(sizedField, coordinate),
  );
  // One annotation often names both `edges` and `nodes` for connections that have only one.
  if (sizedPaths.length > 0 && !sizedPaths.some(([name = '']) => mayHaveField(field.type, name))) {
    throw new PriceListError(
      `The list size of ${coordinate} names "${sizedPaths[0]?.[0]}", which its type does not have.`,
    );
  }
  return {
    slicers,
    areSlicersNamed: listSize.slicingArguments !== undefined,
    slicerRequired: slicers.length > 0 && listSize.requireOneSlicingArgument !== false,
    assumedSize: listSize.assumedSize,
    sizedPaths,
  };
}

/** The size that a field's own arguments or annotation give it. */
export function ownSize(
  field: Field,
  { slicers, areSlicersNamed, slicerRequired, assumedSize }: Sizing,
  given: Record<string, unknown>,
  rules: SizeRules,
): OwnSize | undefined {
  const sizes = slicers.map((slicer) => sliceSize(field, slicer, areSlicersNamed, given, rules) ?? -1);
  const largest = Math.max(0, ...sizes);
  const slicer = slicers[sizes.indexOf(largest)];
  if (slicer) {
    // An infinite size would make the price of free items NaN.
    const size = Math.min(largest, Number.MAX_VALUE);
    const argument = slicer.map(({ name }) => name);
    const pageSize = { argument, size, isWritten: valueAt(given, argument) != null };
    return { size, source: 'argument', levelsUp: 0, pageSize: slicer.some(isList) ? undefined : pageSize };
  }
  if (slicerRequired) {
    const names = slicers.map((slicer) => `"${dottedName(slicer)}"`).join(' or ');
    const refusal = rejected('INVALID_PAGE_SIZE', `"${field.name}" needs a page size. Give it ${names}.`);
    rules.problems.push({ refusal, isMissing: true });
  }
  return assumedSize === undefined ? undefined : { size: assumedSize, source: 'assumed', levelsUp: 0 };
}

function sliceSize(
  field: Field,
  slicer: readonly Input[],
  isNamed: boolean,
  given: Record<string, unknown>,
  { maxPageSize, unboundedSize, hasLenientInputs, onUnknownSize, problems }: SizeRules,
): number | undefined {
  let value: unknown = given;
  let takesList = false;
  let byDefault: unknown;
  for (const input of slicer) {
    byDefault = defaultOf(input);
    if (value !== UNKNOWN) value = (isRecord(value) ? value[input.name] : undefined) ?? byDefault;
    takesList = isList(input);
  }
  if (value == null) return undefined;
  // A router does not split its batches, so only their price limits them.
  const maxLength = isEntities(field) ? Number.POSITIVE_INFINITY : MAX_SLICING_LIST_LENGTH;
  if (value === UNKNOWN) {
    return onUnknownSize?.({
      field: field.name,
      argument: dottedName(slicer),
      most: takesList ? maxLength : maxPageSize,
    });
  }

  function refuse(problem: string): void {
    const message = `"${dottedName(slicer)}" of "${field.name}" ${problem}.`;
    problems.push({ refusal: rejected('INVALID_PAGE_SIZE', message), isMissing: false });
  }
  // Many servers read `take: 0` or `limit: 0` as "all".
  const least = isNamed || RELAY_SIZES.includes(slicer.at(-1)?.name) ? 0 : 1;
  function asIfNotGiven(problem?: string): number | undefined {
    if (problem) refuse(problem);
    return numberIn(byDefault) >= least ? numberIn(byDefault) : undefined;
  }
  if (takesList) {
    const length = Array.isArray(value) ? value.length : 1;
    if (length > maxLength) refuse(`holds ${length} items, and may hold ${maxLength}`);
    return length;
  }
  const size = numberIn(value);
  // Servers differ on what `true`, `""` or `"1_000"` means.
  if (hasLenientInputs && typeof value !== 'number' && !/^-?\d+$/.test(String(value)) && isBuiltIn(slicer))
    return asIfNotGiven('is not a number');
  if (Number.isNaN(size)) return undefined;
  if (size > maxPageSize) refuse(`is ${size}, and may be at most ${maxPageSize}`);
  if (size >= least) return size;
  if (size === 0) return asIfNotGiven();

  if (unboundedSize === null) return asIfNotGiven(`is ${size}, and cannot be negative`);
  // Prisma reads `take: -5000` as the last 5,000.
  const priced = Math.max(unboundedSize, -size);
  if (priced > maxPageSize)
    refuse(`is ${size}, which counts as ${priced}, and may be at most ${maxPageSize}`);
  return priced;
}

function isBuiltIn(slicer: readonly Input[]): boolean {
  return slicer.some(({ type }) => isSpecifiedScalarType(getNamedType(type)));
}

/** A custom scalar, such as a big integer, may arrive as a string. */
function numberIn(value: unknown): number {
  return ['number', 'string', 'bigint'].includes(typeof value) ? Math.ceil(Number(value)) : Number.NaN;
}

/** graphql 17 keeps a default under `default`, as a value or as a literal. */
function defaultOf(input: Input & { default?: { value?: unknown; literal?: ValueNode } }): unknown {
  const { value = input.defaultValue, literal } = input.default ?? {};
  return literal ? valueFromASTUntyped(literal) : value;
}

function dottedName(slicer: readonly Input[]): string {
  return slicer.map((input) => input.name).join('.');
}

/** `"results { page }"` is the path `results`, `page`. */
function sizedPathsOf(sizedField: string, coordinate: string): Path[] {
  if (/^\w+$/.test(sizedField)) return [[sizedField]];
  try {
    return parse(`{ ${sizedField} }`).definitions.flatMap((definition) =>
      definition.kind === Kind.OPERATION_DEFINITION ? leafPaths(definition.selectionSet) : [],
    );
  } catch {
    throw new PriceListError(
      `The list size of ${coordinate} names "${sizedField}", which is not a selection.`,
    );
  }
}

function leafPaths({ selections }: SelectionSetNode): Path[] {
  return selections
    .filter((selection) => selection.kind === Kind.FIELD)
    .flatMap(({ name, selectionSet }) =>
      (selectionSet ? leafPaths(selectionSet) : [[]]).map((rest) => [name.value, ...rest]),
    );
}
