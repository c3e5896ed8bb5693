import {
  type ArgumentNode,
  type FieldNode,
  type GraphQLSchema,
  type InlineFragmentNode,
  isRequiredArgument,
  Kind,
  type NameNode,
  type SelectionNode,
  type SelectionSetNode,
  TypeInfo,
  ValidationContext,
} from 'graphql';
import { type ComplexityEstimator, createComplexityRule } from 'graphql-query-complexity';
import { type Branch, fieldCost, type PlannedField, type QueryPlan } from './plan.ts';

/** What each field of a plan costs, for one of the objects that hold it. */
export type FieldCosts = ReadonlyMap<PlannedField, number>;

const PLACEHOLDER = 'alreadyPriced';

/**
 * Has graphql-query-complexity sum the plan. It adds up a selection and takes an abstract field's dearest
 * type, but it does not merge fields and shows an estimator nothing of a field's parents. So it walks the
 * plan, written as a selection set, in place of the client's document.
 */
export function sumPlan(schema: GraphQLSchema, plan: QueryPlan): { total: number; fieldCosts: FieldCosts } {
  const fieldCosts = new Map<PlannedField, number>();
  const estimates = new Map<FieldNode, (selectionsCost: number) => number>();
  const written = new Map<PlannedField, FieldNode>();

  function writeField(field: PlannedField): FieldNode {
    const known = written.get(field);
    if (known) return known;
    // The library takes no selection below 0, so a branch carries only its weight above the lightest.
    const lightest = Math.min(field.weight, ...field.branches.map(({ weight }) => weight));
    const node: FieldNode = {
      kind: Kind.FIELD,
      name: named(field.definition.name),
      arguments: field.definition.args
        .filter(isRequiredArgument)
        .map(({ name }) => placeholderArgument(name)),
      selectionSet: selectionSet(
        field.branches.map((branch) => writeBranch(branch, branch.weight - lightest)),
      ),
    };
    estimates.set(node, (selectionsCost) => {
      const cost = fieldCost(field, field.count * (lightest + selectionsCost));
      fieldCosts.set(field, cost);
      return cost;
    });
    written.set(field, node);
    return node;
  }

  function writeBranch({ types, fields }: Branch, extraWeight: number): InlineFragmentNode {
    const selections = fields.map(writeField);
    if (extraWeight > 0) {
      const carrier: FieldNode = { kind: Kind.FIELD, name: named('__typename') };
      estimates.set(carrier, () => extraWeight);
      selections.push(carrier);
    }
    return {
      kind: Kind.INLINE_FRAGMENT,
      typeCondition: { kind: Kind.NAMED_TYPE, name: named(types[0].name) },
      selectionSet: selectionSet(selections),
    };
  }

  const walker = createWalker(schema, ({ node, childComplexity }) => estimates.get(node)?.(childComplexity));
  const total = walker.nodeComplexity(
    { kind: Kind.INLINE_FRAGMENT, selectionSet: selectionSet(plan.fields.map(writeField)) },
    plan.rootType,
  );
  return { total, fieldCosts };
}

function createWalker(schema: GraphQLSchema, estimator: ComplexityEstimator) {
  const document = { kind: Kind.DOCUMENT, definitions: [] } as const;
  const context = new ValidationContext(schema, document, new TypeInfo(schema), (error) => {
    throw error;
  });
  const walker = createComplexityRule({
    estimators: [estimator],
    maximumComplexity: Number.POSITIVE_INFINITY,
    // The planner has bounded the plan already.
    maxQueryNodes: Number.POSITIVE_INFINITY,
  })(context);
  walker.variableValues = { [PLACEHOLDER]: true };
  return walker;
}

/** The library insists on required arguments, and would coerce the real ones again at every use. */
function placeholderArgument(name: string): ArgumentNode {
  return { kind: Kind.ARGUMENT, name: named(name), value: { kind: Kind.VARIABLE, name: named(PLACEHOLDER) } };
}

function selectionSet(selections: SelectionNode[]): SelectionSetNode {
  return { kind: Kind.SELECTION_SET, selections };
}

function named(value: string): NameNode {
  return { kind: Kind.NAME, value };
}
