import {
  type FieldNode,
  GraphQLIncludeDirective,
  type GraphQLObjectType,
  type GraphQLSchema,
  GraphQLSkipDirective,
  getDirectiveValues,
  isAbstractType,
  Kind,
  type NamedTypeNode,
  type SelectionNode,
  type SelectionSetNode,
} from 'graphql';
import { refusal } from '../refusal.ts';
import type { Operation } from './operation.ts';

/** Merging can make a small document yield exponentially many distinct selections. */
const MAX_STEPS = 200_000;

/** The nodes that share a response key, and so run as one field. */
export type MergedField = [FieldNode, ...FieldNode[]];

export type FieldCollector = (
  type: GraphQLObjectType,
  selectionSets: readonly SelectionSetNode[],
) => Map<string, MergedField>;

/** The specification's CollectFields, with one budget of steps for the whole operation. */
export function createFieldCollector(schema: GraphQLSchema, operation: Operation): FieldCollector {
  let steps = 0;

  function isIncluded(node: SelectionNode): boolean {
    if (!node.directives?.length) return true;
    steps += node.directives.length;
    return (
      getDirectiveValues(GraphQLSkipDirective, node, operation.coercedVariables)?.if !== true &&
      getDirectiveValues(GraphQLIncludeDirective, node, operation.coercedVariables)?.if !== false
    );
  }

  function appliesTo(type: GraphQLObjectType, condition: NamedTypeNode | undefined): boolean {
    if (!condition || condition.name.value === type.name) return true;
    const conditionType = schema.getType(condition.name.value);
    return isAbstractType(conditionType) && schema.isSubType(conditionType, type);
  }

  return (type, selectionSets) => {
    const fields = new Map<string, MergedField>();
    const spread = new Set<string>();

    function collect({ selections }: SelectionSetNode): void {
      steps += selections.length;
      if (steps > MAX_STEPS) {
        throw refusal(
          'DOCUMENT_TOO_LARGE',
          'The operation merges its fragments in too many ways. Simplify it.',
        );
      }
      for (const node of selections) {
        if (!isIncluded(node)) continue;
        if (node.kind === Kind.FIELD) {
          const key = (node.alias ?? node.name).value;
          const merged = fields.get(key);
          if (merged) merged.push(node);
          else fields.set(key, [node]);
        } else if (node.kind === Kind.INLINE_FRAGMENT) {
          if (appliesTo(type, node.typeCondition)) collect(node.selectionSet);
        } else if (!spread.has(node.name.value)) {
          spread.add(node.name.value);
          const fragment = operation.fragments.get(node.name.value);
          if (fragment && appliesTo(type, fragment.typeCondition)) collect(fragment.selectionSet);
        }
      }
    }

    for (const selectionSet of selectionSets) collect(selectionSet);
    return fields;
  };
}
