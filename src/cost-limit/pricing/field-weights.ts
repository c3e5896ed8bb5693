import {
  type GraphQLSchema,
  getNamedType,
  isAbstractType,
  isInterfaceType,
  isIntrospectionType,
  isLeafType,
  isObjectType,
} from 'graphql';
import { MUTATION_SURCHARGE } from './planner.ts';
import { type PricingOptions, readPriceList } from './price-list.ts';
import type { OnUnknownName } from './price-list-error.ts';
import { type Field, isList } from './schema-elements.ts';

export interface FieldWeight {
  /** For each item, if it is a list. Of several possible types, the heaviest's. */
  readonly weight: number;
  readonly isList?: true;
  readonly surcharge?: number;
}

/** What each field weighs without its selections and arguments, by `Type.field`. */
export function fieldWeights(
  schema: GraphQLSchema,
  pricing?: PricingOptions,
  onUnknownName?: OnUnknownName,
): Record<string, FieldWeight> {
  const { weights } = readPriceList(schema, pricing, onUnknownName);

  function weightOfType(field: Field): number {
    const type = getNamedType(field.type);
    const weight = weights.get(type) ?? (isLeafType(type) ? 0 : 1);
    const possibleTypes = isAbstractType(type) ? schema.getPossibleTypes(type) : [];
    if (possibleTypes.length === 0) return weight;
    return Math.max(...possibleTypes.map((possible) => weights.get(possible) ?? weight));
  }

  const entries = Object.values(schema.getTypeMap())
    .filter((type) => isObjectType(type) || isInterfaceType(type))
    .filter((type) => !isIntrospectionType(type))
    .flatMap((type) =>
      Object.values(type.getFields()).map((field): [string, FieldWeight] => [
        `${type.name}.${field.name}`,
        {
          weight: weights.get(field) ?? weightOfType(field),
          ...(isList(field) && { isList: true }),
          ...(type === schema.getMutationType() && { surcharge: MUTATION_SURCHARGE }),
        },
      ]),
    );
  return Object.fromEntries(entries);
}
