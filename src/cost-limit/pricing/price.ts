import {
  type FieldNode,
  isObjectType,
  Kind,
  SchemaMetaFieldDef,
  type SelectionSetNode,
  TypeInfo,
  TypeMetaFieldDef,
  ValidationContext,
} from 'graphql';
import {
  type ComplexityEstimator,
  type ComplexityEstimatorArgs,
  createComplexityRule,
} from 'graphql-query-complexity';
import type { Refusal } from '../refusal.ts';
import type { Operation } from './operation.ts';
import { type Branch, fieldCost, type PlannedField, type QueryPlan, wholePoints } from './plan.ts';
import type { PriceList } from './price-list.ts';

export interface Price {
  /** The most that the operation can cost, in whole points. */
  readonly requested: number;
  /** Set if the operation is too deep, or a page size is missing or out of bounds. It has a price all the same. */
  readonly refusal: Refusal | undefined;
  /** The first refusal of a page size that was given. */
  readonly sizeOutOfBounds: Refusal | undefined;
  readonly plan: QueryPlan;
  /** What each field of the plan costs, for one of the objects that hold it. */
  readonly fieldCosts: ReadonlyMap<PlannedField, number>;
  /** What one object of each branch costs, with its fields. */
  readonly branchCosts: ReadonlyMap<Branch, number>;
  /** The fields that one of `pricing.estimators` priced. A response cannot lower their cost. */
  readonly estimated: ReadonlySet<PlannedField>;
  /** Prices another operation by the same schema and settings. */
  readonly reprice: (operation: Operation, context?: object) => Price;
}

const WITHOUT_ARGUMENTS: FieldNode = { kind: Kind.FIELD, name: { kind: Kind.NAME, value: '__typename' } };

/**
 * Totals a plan with graphql-query-complexity, which asks `pricing.estimators` about each field, and then our rule.
 * It gets one merged selection at a time. Given the document, it would charge twice for a field that runs once,
 * and would walk a fragment again at every spread.
 */
export function pricePlan(
  { schema, estimators }: PriceList,
  { definition, writtenVariables }: Operation,
  plan: QueryPlan,
  context: object | undefined,
): Omit<Price, 'refusal' | 'sizeOutOfBounds' | 'reprice'> {
  const fieldCosts = new Map<PlannedField, number>();
  const selectionCosts = new Map<Branch['fields'], number>();
  const branchCosts = new Map<Branch, number>();
  const estimated = new Set<PlannedField>();
  const plannedFields = new Map<FieldNode, PlannedField>();
  // The library coerces arguments, which fails on unknown or coerced values. Our rule has already read them.
  const hasEstimators = estimators.length > 0;

  function selectionSetOf(fields: Branch['fields']): SelectionSetNode {
    const selections = fields.map((field) => {
      const { kind, name, arguments: given } = hasEstimators ? field.node : WITHOUT_ARGUMENTS;
      const node = { kind, name, arguments: given };
      plannedFields.set(node, field);
      return node;
    });
    return { kind: Kind.SELECTION_SET, selections };
  }

  function selectionCost({ fields, types: [type] }: Branch): number {
    const cost =
      selectionCosts.get(fields) ??
      counter.nodeComplexity({ kind: Kind.INLINE_FRAGMENT, selectionSet: selectionSetOf(fields) }, type);
    selectionCosts.set(fields, cost);
    return cost;
  }

  function estimateOf({ node, branches }: PlannedField, args: ComplexityEstimatorArgs): number | undefined {
    const childComplexity = Math.max(0, ...branches.map(selectionCost));
    return firstEstimate(estimators, { ...args, node, childComplexity });
  }

  const estimator: ComplexityEstimator = (args) => {
    const field = plannedFields.get(args.node);
    if (!field) return undefined;
    for (const branch of field.branches) branchCosts.set(branch, branch.weight + selectionCost(branch));
    const estimate = hasEstimators ? estimateOf(field, args) : undefined;
    if (estimate !== undefined) estimated.add(field);
    fieldCosts.set(field, estimate ?? costByRule(field, branchCosts));
    return fieldCosts.get(field);
  };

  const noFragments = { kind: Kind.DOCUMENT, definitions: [] } as const;
  const validation = new ValidationContext(schema, noFragments, new TypeInfo(schema), (error) => {
    throw error;
  });
  const counter = createComplexityRule({
    estimators: [estimator],
    variables: writtenVariables,
    context,
    maximumComplexity: Number.POSITIVE_INFINITY,
    // The planner has already bounded the number of fields.
    maxQueryNodes: Number.POSITIVE_INFINITY,
  })(validation);
  counter.onOperationDefinitionEnter({
    ...definition,
    variableDefinitions: hasEstimators ? definition.variableDefinitions : [],
    selectionSet: selectionSetOf(plan.fields),
  });
  return { requested: wholePoints(counter.complexity), plan, fieldCosts, branchCosts, estimated };
}

function costByRule(field: PlannedField, branchCosts: Price['branchCosts']): number {
  const costs = field.branches.map((branch) => branchCosts.get(branch) ?? 0);
  return fieldCost(field, field.count * (costs.length > 0 ? Math.max(...costs) : field.weight));
}

/** A plan has only object types, so each estimator is also asked about the same field of the type's interfaces. */
function firstEstimate(
  estimators: readonly ComplexityEstimator[],
  args: ComplexityEstimatorArgs,
): number | undefined {
  // Introspection has a flat price.
  if (args.field === SchemaMetaFieldDef || args.field === TypeMetaFieldDef) return undefined;
  const inherited = (isObjectType(args.type) ? args.type.getInterfaces() : []).flatMap((type) => {
    const field = type.getFields()[args.field.name];
    return field ? { ...args, type, field } : [];
  });
  for (const estimator of estimators) {
    for (const candidate of [args, ...inherited]) {
      const estimate = estimator(candidate);
      if (typeof estimate === 'number' && !Number.isNaN(estimate))
        return Math.min(Math.max(0, estimate), Number.MAX_SAFE_INTEGER);
    }
  }
  return undefined;
}
