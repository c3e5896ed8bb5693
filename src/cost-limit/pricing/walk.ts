import type { Branch, PlannedField } from './plan.ts';
import type { Price } from './price.ts';

/** What counting the actual cost reads of one object of a response. Free scalars, which most fields are, are left out. */
export interface ObjectWalk {
  /** What the object costs whatever it holds: its weight, and the fields that an estimator priced. */
  readonly constant: number;
  readonly fields: readonly FieldWalk[];
}

export interface BranchWalk extends ObjectWalk {
  readonly branch: Branch;
  readonly requested: number;
}

export interface FieldWalk extends Pick<PlannedField, 'key' | 'isList' | 'weight' | 'floor' | 'fixed'> {
  /** The key is one that plain objects inherit, such as the alias `constructor`. */
  readonly isInherited: boolean;
  readonly nullCost: number;
  readonly branches: readonly BranchWalk[];
}

const walks = new WeakMap<Price, ObjectWalk>();

/** Compiled once for each price. It shares its equal parts, as the plan does. */
export function walkOf(price: Price): ObjectWalk {
  let walk = walks.get(price);
  if (!walk) {
    walk = compile(price);
    walks.set(price, walk);
  }
  return walk;
}

function compile({ plan, fieldCosts, branchCosts, estimated }: Price): ObjectWalk {
  const bySelection = new Map<readonly PlannedField[], ObjectWalk>();

  function selectionWalk(selected: readonly PlannedField[]): ObjectWalk {
    const known = bySelection.get(selected);
    if (known) return known;
    let constant = 0;
    const fields: FieldWalk[] = [];
    for (const field of selected) {
      if (estimated.has(field)) constant += fieldCosts.get(field) ?? 0;
      else if (!isFreeLeaf(field)) fields.push(fieldWalk(field, selected === plan.fields));
    }
    const walk = { constant, fields };
    bySelection.set(selected, walk);
    return walk;
  }

  function fieldWalk(field: PlannedField, isRoot: boolean): FieldWalk {
    const { key, isList, weight, floor, fixed, count } = field;
    // A root field that finds nothing has still looked, and a scalar has still been resolved.
    const isScalar = field.branches.length === 0 && !isList;
    const nullCost = isRoot || isScalar ? Math.min(1, count) * weight : 0;
    const branches = field.branches.map(branchWalk);
    return { key, isInherited: key in Object.prototype, isList, weight, floor, fixed, nullCost, branches };
  }

  function branchWalk(branch: Branch): BranchWalk {
    const { constant, fields } = selectionWalk(branch.fields);
    return { constant: branch.weight + constant, fields, branch, requested: branchCosts.get(branch) ?? 0 };
  }

  return selectionWalk(plan.fields);
}

function isFreeLeaf({ branches, weight, floor, fixed }: PlannedField): boolean {
  return branches.length === 0 && weight === 0 && fixed === 0 && floor <= 0;
}
