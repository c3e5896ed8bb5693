import { type GraphQLNamedType, type GraphQLObjectType, getNamedType, isInterfaceType } from 'graphql';
import { type Branch, type PlannedField, wholePoints } from '../cost-limit/pricing/plan.ts';
import type { Price } from '../cost-limit/pricing/price.ts';

/** A list that has no size, and is priced at `pricing.defaultListSize`. */
export interface Guess {
  /** The key of `pricing.listSizes` that would size it. For a connection's `edges`, that is the connection. */
  readonly field: string;
  readonly path: readonly string[];
  /** The list with all beneath it, in the whole operation. */
  readonly points: number;
}

type TypedSelection = Pick<Branch, 'fields' | 'types'>;

interface Step {
  readonly key: string;
  readonly coordinates: readonly string[];
}

/** The guesses that cost something, dearest first. */
export function guessesIn({ plan, fieldCosts }: Price): Guess[] {
  const guesses: Guess[] = [];

  function walk(selection: TypedSelection, declared: GraphQLNamedType, above: Step[], holders: number): void {
    for (const field of selection.fields) {
      const points = holders * (fieldCosts.get(field) ?? 0);
      if (points === 0) continue;
      const steps = [...above, stepTo(field, declared, selection.types)];
      if (field.sizeOrigin?.source === 'guess') {
        const path = steps.map(({ key }) => key);
        const { coordinates = [] } = steps.at(-1 - field.sizeOrigin.levelsUp) ?? {};
        for (const coordinate of coordinates)
          guesses.push({ field: coordinate, path, points: wholePoints(points) });
      }
      for (const branch of field.branches)
        walk(branch, getNamedType(field.definition.type), steps, holders * field.count);
    }
  }

  walk({ fields: plan.fields, types: [plan.rootType] }, plan.rootType, [], 1);
  return dearestOfEach(guesses, ({ field, path }) => `${field} ${path}`);
}

/** The dearest guess for each key, dearest first. */
export function dearestOfEach(guesses: readonly Guess[], keyOf: (guess: Guess) => string): Guess[] {
  const dearest = new Map<string, Guess>();
  for (const guess of guesses.toSorted((a, b) => b.points - a.points)) {
    if (!dearest.has(keyOf(guess))) dearest.set(keyOf(guess), guess);
  }
  return [...dearest.values()];
}

/** The size of an interface's field holds for all of its types, so one entry is enough. */
function stepTo(field: PlannedField, declared: GraphQLNamedType, types: readonly GraphQLObjectType[]): Step {
  const { name } = field.definition;
  const owners = isInterfaceType(declared) && name in declared.getFields() ? [declared] : types;
  return { key: field.key, coordinates: owners.map((owner) => `${owner.name}.${name}`) };
}
