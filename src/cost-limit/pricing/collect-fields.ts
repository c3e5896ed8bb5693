import {
  type DirectiveNode,
  type FieldNode,
  GraphQLError,
  type GraphQLObjectType,
  type GraphQLSchema,
  isAbstractType,
  Kind,
  type NamedTypeNode,
  type SelectionNode,
  type SelectionSetNode,
  valueFromASTUntyped,
} from 'graphql';
import { rejection } from '../refusal.ts';
import { lenientInputsOf, type Operation } from './operation.ts';

/** Merging can make a small document yield exponentially many distinct selections. */
const MAX_STEPS = 200_000;

/** The nodes that share a response key, and so run as one field. */
export type MergedField = [FieldNode, ...FieldNode[]];

/** By response key. */
type Group = Map<string, MergedField>;

export type FieldCollector = (
  type: GraphQLObjectType,
  selectionSets: readonly SelectionSetNode[],
) => Iterable<MergedField>;

/** The specification's CollectFields, with one budget of steps for the whole operation. */
export function createFieldCollector(
  schema: GraphQLSchema,
  operation: Operation,
  work: { steps: number },
): FieldCollector {
  function isIncluded(node: SelectionNode): boolean {
    if (!node.directives?.length) return true;
    work.steps += node.directives.length;
    return node.directives.every((directive) => {
      const name = directive.name.value;
      if (name !== 'skip' && name !== 'include') return true;
      const condition = conditionOf(directive);
      // A variable that has a default may be sent as null.
      if (condition === null)
        throw new GraphQLError(`The "if" of @${name} cannot be null.`, { nodes: directive });
      return condition !== (name === 'skip');
    });
  }

  function isDeferred({ directives = [] }: SelectionNode): boolean {
    return directives.some(
      (directive) => directive.name.value === 'defer' && conditionOf(directive) !== false,
    );
  }

  function conditionOf(directive: DirectiveNode): unknown {
    const argument = directive.arguments?.find(({ name }) => name.value === 'if');
    const condition = argument && valueFromASTUntyped(argument.value, operation.writtenVariables);
    if (condition == null || typeof condition === 'boolean' || !lenientInputsOf(schema)) return condition;
    throw new GraphQLError(`The "if" of @${directive.name.value} must be true or false.`, {
      nodes: directive,
    });
  }

  function appliesTo(type: GraphQLObjectType, condition: NamedTypeNode | undefined): boolean {
    if (!condition || condition.name.value === type.name) return true;
    const conditionType = schema.getType(condition.name.value);
    return isAbstractType(conditionType) && schema.isSubType(conditionType, type);
  }

  return (type, selectionSets) => {
    const immediate: Group = new Map();
    const groups = [immediate];
    const spread = new Set<string>();

    /** The executor runs each deferred fragment apart, even one that repeats another's fields. */
    function groupFor(fragment: SelectionNode, enclosing: Group): Group {
      if (!isDeferred(fragment)) return enclosing;
      const group: Group = new Map();
      groups.push(group);
      return group;
    }

    function collect({ selections }: SelectionSetNode, fields: Group): void {
      work.steps += selections.length;
      if (work.steps > MAX_STEPS) {
        throw rejection(
          'DOCUMENT_TOO_LARGE',
          `The operation merges its fragments in too many ways: pricing it visits more than ${MAX_STEPS} selections. Simplify it.`,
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
          if (appliesTo(type, node.typeCondition)) collect(node.selectionSet, groupFor(node, fields));
        } else if (isDeferred(node) || !spread.has(node.name.value)) {
          if (!isDeferred(node)) spread.add(node.name.value);
          const fragment = operation.fragments.get(node.name.value);
          if (fragment && appliesTo(type, fragment.typeCondition))
            collect(fragment.selectionSet, groupFor(node, fields));
        }
      }
    }

    for (const selectionSet of selectionSets) collect(selectionSet, immediate);
    return groups.length === 1 ? immediate.values() : groups.flatMap((group) => [...group.values()]);
  };
}
