import {
  getNamedType,
  getNullableType,
  isCompositeType,
  isInterfaceType,
  isIntrospectionType,
  isListType,
  isObjectType,
} from 'graphql';
import type { Field, PriceList } from './price-list.ts';

/** The lists that can cost something and are priced at `defaultListSize`, as `Type.field`. */
export function unsizedLists({ schema, sizings, weights }: PriceList): string[] {
  const types = Object.values(schema.getTypeMap())
    .filter(isObjectType)
    .filter((type) => !isIntrospectionType(type));
  const fields = types.flatMap((type) => Object.values(type.getFields()).map((field) => ({ type, field })));

  function hasSize(field: Field): boolean {
    const sizing = sizings.get(field);
    return sizing !== undefined && (sizing.slicers.length > 0 || sizing.assumedSize !== undefined);
  }

  function fieldsAt(field: Field, [name, ...rest]: readonly string[]): Field[] {
    if (name === undefined) return [field];
    const type = getNamedType(field.type);
    const holders = isInterfaceType(type) ? schema.getPossibleTypes(type) : [type].filter(isObjectType);
    return holders
      .flatMap((holder) => holder.getFields()[name] ?? [])
      .flatMap((child) => fieldsAt(child, rest));
  }

  const sizedByParent = new Set(
    fields
      .filter(({ field }) => hasSize(field))
      .flatMap(({ field }) => sizings.get(field)?.sizedPaths.flatMap((path) => fieldsAt(field, path)) ?? []),
  );
  const isPaidFor = (field: Field) =>
    isCompositeType(getNamedType(field.type)) ||
    (weights.get(field) ?? weights.get(getNamedType(field.type)) ?? 0) > 0;
  const isUnsizedList = (field: Field) =>
    isListType(getNullableType(field.type)) && isPaidFor(field) && !sizedByParent.has(field);
  /** A connection that is paged elsewhere, and not here. */
  const withholdsSize = (field: Field) =>
    sizings
      .get(field)
      ?.sizedPaths.some((path) => fieldsAt(field, path).some((list) => sizedByParent.has(list)));

  return fields
    .filter(({ field }) => !hasSize(field) && (isUnsizedList(field) || withholdsSize(field)))
    .map(({ type, field }) => `${type.name}.${field.name}`)
    .sort();
}
