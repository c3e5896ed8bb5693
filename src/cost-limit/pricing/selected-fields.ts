import type { QueryPlan, Selection } from './plan.ts';

const known = new WeakMap<QueryPlan, ReadonlySet<string>>();

/** Every field that an operation may run, as `Type.field`, by object type. */
export function selectedFields(plan: QueryPlan): ReadonlySet<string> {
  const remembered = known.get(plan);
  if (remembered) return remembered;

  const coordinates = new Set<string>();
  const visited = new Set<Selection>();
  function visit(selection: Selection, types: readonly { name: string }[]): void {
    if (visited.has(selection)) return;
    visited.add(selection);
    for (const { definition, branches } of selection.fields) {
      for (const type of types) coordinates.add(`${type.name}.${definition.name}`);
      for (const branch of branches) visit(branch, branch.types);
    }
  }
  visit(plan, [plan.rootType]);
  known.set(plan, coordinates);
  return coordinates;
}
