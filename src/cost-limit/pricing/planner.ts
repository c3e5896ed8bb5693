import {
  type GraphQLCompositeType,
  type GraphQLObjectType,
  getNamedType,
  isAbstractType,
  isCompositeType,
  OperationTypeNode,
  SchemaMetaFieldDef,
  type SelectionSetNode,
  TypeMetaFieldDef,
  TypeNameMetaFieldDef,
} from 'graphql';
import { rejection } from '../refusal.ts';
import { type ArgumentReader, createArgumentReader } from './arguments.ts';
import { createFieldCollector, type FieldCollector, type MergedField } from './collect-fields.ts';
import { nestedTooDeeply } from './documents.ts';
import { MAX_ALIAS_LENGTH, MAX_EXPANDED_FIELDS, MAX_PLAN_DEPTH } from './limits.ts';
import type { Operation } from './operation.ts';
import type { Branch, Extent, PlannedField, QueryPlan, Selection } from './plan.ts';
import type { PriceList } from './price-list.ts';
import { PriceListError } from './price-list-error.ts';
import { type Field, isList } from './schema-elements.ts';
import { type HandedSize, type OwnSize, ownSize, type Size, type SizeRules } from './sizing.ts';
import { weighField } from './weighing.ts';

export const MUTATION_SURCHARGE = 10;
const META_FIELDS = new Map<string, Field>(
  [SchemaMetaFieldDef, TypeMetaFieldDef, TypeNameMetaFieldDef].map((field) => [field.name, field]),
);

/** Throws a `RefusalError` for an alias, a depth or an expansion past its fixed limit. */
export function planOperation(prices: PriceList, operation: Operation, sizeRules: SizeRules): QueryPlan {
  const { definition, rootType } = operation;
  const planner = new Planner(prices, operation, sizeRules);
  const root = planner.selection(rootType, [definition.selectionSet], []);
  const surcharge = definition.operation === OperationTypeNode.MUTATION ? MUTATION_SURCHARGE : 0;
  const fields = root.fields.map((field) =>
    field.definition === TypeNameMetaFieldDef ? field : { ...field, fixed: field.fixed + surcharge },
  );
  const hasFreeEvents =
    definition.operation === OperationTypeNode.SUBSCRIPTION &&
    fields.every((field) => prices.freeEvents.includes(field.definition.name));
  return { ...root, fields, rootType, hasFreeEvents, steps: planner.work.steps };
}

class Planner {
  readonly work = { steps: 0 };
  readonly #prices: PriceList;
  readonly #sizeRules: SizeRules;
  readonly #collect: FieldCollector;
  readonly #arguments: ArgumentReader;
  readonly #branchesByShape = new Map<string, readonly Branch[]>();
  readonly #ids = new Map<object, number>();

  constructor(prices: PriceList, operation: Operation, sizeRules: SizeRules) {
    this.#prices = prices;
    this.#sizeRules = sizeRules;
    this.#collect = createFieldCollector(prices.schema, operation, this.work);
    this.#arguments = createArgumentReader(prices, operation);
  }

  selection(
    type: GraphQLObjectType,
    sets: readonly SelectionSetNode[],
    handed: readonly HandedSize[],
  ): Selection {
    const fields: PlannedField[] = [];
    const uses = new Map<Field, number>();
    for (const nodes of this.#collect(type, sets)) {
      const key = (nodes[0].alias ?? nodes[0].name).value;
      const definition = fieldOf(type, nodes[0].name.value);
      const use = (uses.get(definition) ?? 0) + 1;
      uses.set(definition, use);
      assertKeyAllowed(type, nodes, use);
      fields.push(this.#field(key, definition, nodes, use, handed));
    }
    const { depth, expandedFields } = extentOf(fields);
    return { fields, depth, expandedFields };
  }

  #field(
    key: string,
    definition: Field,
    nodes: MergedField,
    use: number,
    handed: readonly HandedSize[],
  ): PlannedField {
    const given = this.#arguments.given(nodes[0]);
    const { count, sizeOrigin, pageSize, handsDown } = this.#size(definition, given, handed);
    const type = getNamedType(definition.type);
    const branches = isCompositeType(type) ? this.#branches(type, nodes, handsDown) : [];
    const hasItems = isList(definition);
    const weighing = weighField(this.#prices, { definition, use, branches });
    const isPage = this.#prices.chargeUnreadPages && handsDown.length > 0;
    const unread = isPage ? unreadItems(branches, handsDown.filter(isKnown)) : 0;
    return {
      key,
      definition,
      node: nodes[0],
      isList: hasItems,
      count: hasItems ? count : 1,
      sizeOrigin: hasItems ? sizeOrigin : undefined,
      pageSize,
      fixed: this.#arguments.cost(definition, given) + this.#arguments.directivesCost(nodes) + unread,
      weight: weighing.weight,
      floor: weighing.floor,
      branches: weighing.branches,
      // Introspection has a flat price, and so no branches: it adds no depth, but its fields do count.
      depth: 1 + extentOf(weighing.branches).depth,
      expandedFields: 1 + extentOf(branches).expandedFields,
    };
  }

  #size(definition: Field, given: Record<string, unknown>, handed: readonly HandedSize[]) {
    const sizing = this.#prices.sizings.get(definition);
    const guess: Size = { size: this.#prices.defaultListSize, source: 'guess', levelsUp: 0 };
    const own: OwnSize = (sizing && ownSize(definition, sizing, given, this.#sizeRules)) ?? guess;
    const candidates: Size[] = [];
    const handsDown: HandedSize[] = [];
    for (const each of handed) {
      if (each.path[0] !== definition.name) continue;
      if (each.path.length === 1) candidates.push(each);
      else handsDown.push(handedDown(each, each.path.slice(1)));
    }
    candidates.push(own);
    for (const path of sizing?.sizedPaths ?? []) handsDown.push(handedDown(own, path));
    const { size, source, levelsUp } = candidates.find(isKnown) ?? candidates[0] ?? own;
    return { count: size, sizeOrigin: { source, levelsUp }, pageSize: own.pageSize, handsDown };
  }

  #branches(
    type: GraphQLCompositeType,
    nodes: MergedField,
    handed: readonly HandedSize[],
  ): readonly Branch[] {
    const sets = nodes.map(({ selectionSet }) => selectionSet).filter((set) => set !== undefined);
    let shape = type.name;
    for (const set of sets) shape += ` ${this.#idOf(set)}`;
    for (const { path, size, source, levelsUp } of handed)
      shape += `,${path.join('.')} ${size} ${source} ${levelsUp}`;
    const known = this.#branchesByShape.get(shape);
    if (known) return known;

    const groups = new Map<string, Branch & { types: [GraphQLObjectType] }>();
    const possibleTypes = isAbstractType(type) ? this.#prices.schema.getPossibleTypes(type) : [type];
    for (const possible of possibleTypes) {
      const weight = this.#prices.weights.get(possible) ?? this.#prices.weights.get(type) ?? 1;
      const { fields, depth, expandedFields } = this.selection(possible, sets, handed);
      // An estimator may tell apart two types that our rule prices alike.
      const isAlone = possibleTypes.length === 1 || this.#prices.estimators.length > 0;
      const likeness = isAlone ? possible.name : `${weight} ${this.#signature(fields)}`;
      const group = groups.get(likeness);
      if (group) group.types.push(possible);
      else groups.set(likeness, { fields, depth, expandedFields, weight, types: [possible] });
    }
    const branches = [...groups.values()];
    this.#branchesByShape.set(shape, branches);
    return branches;
  }

  /** Equal for two selections that price every response alike. */
  #signature(fields: Selection['fields']): string {
    let signature = '';
    for (const { key, definition, sizeOrigin, count, weight, floor, fixed, branches } of fields) {
      signature += `,${key} ${definition.name} ${sizeOrigin?.source} ${count} ${weight} ${floor} ${fixed}`;
      for (const branch of branches) signature += ` ${branch.weight}@${this.#idOf(branch.fields)}`;
    }
    return signature;
  }

  #idOf(part: object): number {
    const id = this.#ids.get(part) ?? this.#ids.size;
    this.#ids.set(part, id);
    return id;
  }
}

const isKnown = ({ source }: Size) => source !== 'guess';

function handedDown({ size, source, levelsUp }: Size, path: HandedSize['path']): HandedSize {
  return { size, source, levelsUp: levelsUp + 1, path };
}

/** The size of a page whose `pageInfo` is selected without any of its items. Otherwise 0. */
function unreadItems(branches: readonly Branch[], sizes: readonly HandedSize[]): number {
  const isUnread = ({ fields }: Branch) => {
    const selects = (name?: string) => fields.some(({ definition }) => definition.name === name);
    return selects('pageInfo') && !sizes.some(({ path }) => selects(path[0]));
  };
  return branches.some(isUnread) ? Math.max(0, ...sizes.map(({ size }) => size)) : 0;
}

function fieldOf(type: GraphQLObjectType, name: string): Field {
  const field = META_FIELDS.get(name) ?? type.getFields()[name];
  if (!field)
    throw new PriceListError(
      `The schema is not valid: ${type.name} lacks "${name}", which one of its interfaces has.`,
    );
  return field;
}

function assertKeyAllowed(type: GraphQLObjectType, [{ alias, name }]: MergedField, use: number): void {
  if (alias && alias.value.length > MAX_ALIAS_LENGTH) {
    throw rejection(
      'DOCUMENT_TOO_LARGE',
      `An alias of "${name.value}" has ${alias.value.length} characters, and may have ${MAX_ALIAS_LENGTH}.`,
    );
  }
  // Only introspection types may start with two underscores.
  if (use > 1 && type.name.startsWith('__')) {
    throw rejection(
      'DOCUMENT_TOO_LARGE',
      `Beneath __schema and __type, select "${name.value}" under one key only.`,
    );
  }
}

function extentOf(parts: readonly Extent[]): Extent {
  let depth = 0;
  let expandedFields = 0;
  for (const part of parts) {
    depth = Math.max(depth, part.depth);
    expandedFields += part.expandedFields;
  }
  if (expandedFields > MAX_EXPANDED_FIELDS) {
    throw rejection(
      'DOCUMENT_TOO_LARGE',
      `The operation expands to more than ${MAX_EXPANDED_FIELDS} fields. Select fewer, or split it.`,
    );
  }
  if (depth > MAX_PLAN_DEPTH) throw nestedTooDeeply();
  return { depth, expandedFields };
}
