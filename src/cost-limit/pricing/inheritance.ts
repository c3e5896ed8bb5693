import type { GraphQLInterfaceType, GraphQLObjectType } from 'graphql';
import type { Field, SchemaElement } from './schema-elements.ts';

/** The same field or argument in one of a type's interfaces. */
export interface Inherited<Element = SchemaElement> {
  readonly element: Element;
  readonly coordinate: string;
}

export function inheritedFields(
  type: GraphQLObjectType | GraphQLInterfaceType,
  name: string,
): Inherited<Field>[] {
  return type.getInterfaces().flatMap((parent) => {
    const element = parent.getFields()[name];
    return element ? { element, coordinate: `${parent.name}.${name}` } : [];
  });
}

export function inheritedArguments(fields: Inherited<Field>[], name: string): Inherited[] {
  return fields.flatMap(({ element: { args }, coordinate }) => {
    const element = args.find((argument) => argument.name === name);
    return element ? { element, coordinate: `${coordinate}(${name}:)` } : [];
  });
}

export function coordinatesOf(own: string, inherited: Inherited[]): string[] {
  return [own, ...inherited.map(({ coordinate }) => coordinate)];
}

export function firstOf<Value>(
  values: ReadonlyMap<SchemaElement, Value>,
  inherited: Inherited[],
): Value | undefined {
  return inherited.map(({ element }) => values.get(element)).find((value) => value !== undefined);
}
