import {
  getNamedType,
  isLeafType,
  SchemaMetaFieldDef,
  TypeMetaFieldDef,
  TypeNameMetaFieldDef,
} from 'graphql';
import type { Branch, PlannedField } from './plan.ts';
import type { PriceList } from './price-list.ts';
import { type Field, isList } from './schema-elements.ts';

/** What `__schema` costs, whatever is selected beneath it. */
export const SCHEMA_PRICE = 100;
const INTROSPECTION_PRICES = new Map<Field, number>([
  [SchemaMetaFieldDef, SCHEMA_PRICE],
  [TypeMetaFieldDef, 10],
]);
/** Relay aliases `__typename` once for each abstract type that it tests an object against. */
const FREE_TYPENAME_USES = 8;
const NO_FLOOR = Number.NEGATIVE_INFINITY;

export interface FieldUse {
  readonly definition: Field;
  /** 1 under the first key that selects the field on an object, 2 under the next, and so on. */
  readonly use: number;
  /** With their types' weights. */
  readonly branches: readonly Branch[];
}

export function weighField(
  { weights }: PriceList,
  { definition, use, branches }: FieldUse,
): Pick<PlannedField, 'weight' | 'floor' | 'branches'> {
  const flatPrice = INTROSPECTION_PRICES.get(definition);
  if (flatPrice) return { weight: flatPrice, floor: flatPrice, branches: [] };

  const own = weights.get(definition);
  const floor = own !== undefined && own >= 0 ? own : NO_FLOOR;
  // Aliases of a free field would otherwise grow a response at no cost.
  const isRepeat = use > (definition === TypeNameMetaFieldDef ? FREE_TYPENAME_USES : 1);
  const charged = (weight: number) => (isRepeat && weight <= 0 ? 1 : weight);

  const type = getNamedType(definition.type);
  if (isLeafType(type)) {
    const weight = own ?? weights.get(type) ?? 0;
    return isList(definition) && charged(weight) !== weight
      ? { weight: 0, floor: 1, branches }
      : { weight: charged(weight), floor, branches };
  }
  const weighed = branches.map((branch) => {
    const weight = charged(own ?? branch.weight);
    return weight === branch.weight ? branch : { ...branch, weight };
  });
  const heaviest = weighed.length > 0 ? Math.max(...weighed.map(({ weight }) => weight)) : charged(own ?? 1);
  return { weight: heaviest, floor, branches: weighed };
}
