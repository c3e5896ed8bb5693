import {
  type DirectiveNode,
  type FieldNode,
  type GraphQLNamedInputType,
  getNamedType,
  isInputObjectType,
} from 'graphql';
import { isRecord } from '../../utils/is-record.ts';
import { entryOf } from '../../utils/map-entry.ts';
import type { Operation } from './operation.ts';
import type { PriceList } from './price-list.ts';
import { type Field, type Input, isList, writtenArguments } from './schema-elements.ts';

type Values = Record<string, unknown>;

export interface ArgumentReader {
  /** The arguments written on a field, with variables filled in and none of the schema's defaults. */
  given(node: FieldNode): Values;
  cost(field: Field, given: Values): number;
  /** Of the directives on a field. It runs once however often it is written, so the dearest place counts. */
  directivesCost(nodes: readonly FieldNode[]): number;
}

/** Remembers what it has read, so that a large value is walked once however many fields use it. */
export function createArgumentReader(
  { weights, weighedDirectives }: PriceList,
  operation: Operation,
): ArgumentReader {
  const givenByNode = new Map<FieldNode | DirectiveNode, Values>();
  const contentCosts = new Map<object, number>();
  const weighedFields = new Map<GraphQLNamedInputType, readonly Input[]>();

  function given(node: FieldNode | DirectiveNode): Values {
    const values = givenByNode.get(node) ?? writtenArguments(node, operation.writtenVariables);
    givenByNode.set(node, values);
    return values;
  }

  function inputsCost(inputs: readonly Input[], values: Values): number {
    let total = 0;
    for (const input of inputs) {
      const value = Object.hasOwn(values, input.name) ? values[input.name] : undefined;
      if (value == null) continue;
      const type = getNamedType(input.type);
      const weight = weights.get(input);
      total += isList(input)
        ? (weight ?? 0) + itemsCost(type, value)
        : (weight ?? typeWeight(type)) + fieldsCost(type, value);
    }
    return total;
  }

  function directivesCost(nodes: readonly FieldNode[]): number {
    if (weighedDirectives.size === 0) return 0;
    const costOf = (directive: DirectiveNode) =>
      inputsCost(weighedDirectives.get(directive.name.value) ?? [], given(directive));
    return Math.max(
      ...nodes.map(({ directives = [] }) => directives.reduce((total, each) => total + costOf(each), 0)),
    );
  }

  function itemsCost(type: GraphQLNamedInputType, value: unknown): number {
    if (value == null) return 0;
    if (!Array.isArray(value)) return typeWeight(type) + fieldsCost(type, value);
    return once(value, () => value.reduce<number>((total, item) => total + itemsCost(type, item), 0));
  }

  function fieldsCost(type: GraphQLNamedInputType, value: unknown): number {
    const fields = weighedFieldsOf(type);
    return fields.length > 0 && isRecord(value) ? once(value, () => inputsCost(fields, value)) : 0;
  }

  /** Most fields of an input are free scalars, and a list may hold thousands of such inputs. */
  function weighedFieldsOf(type: GraphQLNamedInputType): readonly Input[] {
    return entryOf(weighedFields, type, () =>
      isInputObjectType(type) ? Object.values(type.getFields()).filter(mayCost) : [],
    );
  }

  function mayCost(field: Input): boolean {
    const type = getNamedType(field.type);
    return weights.has(field) || weights.has(type) || isInputObjectType(type);
  }

  function typeWeight(type: GraphQLNamedInputType): number {
    return weights.get(type) ?? (isInputObjectType(type) ? 1 : 0);
  }

  function once(value: object, walk: () => number): number {
    const cost = contentCosts.get(value) ?? walk();
    contentCosts.set(value, cost);
    return cost;
  }

  return { given, cost: (field, values) => inputsCost(field.args, values), directivesCost };
}
