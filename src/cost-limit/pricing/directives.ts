import { buildSchema, isSpecifiedDirective } from 'graphql';

/** `@cost` and `@listSize`, for a schema in SDL to declare. */
export const COST_DIRECTIVES_SDL: string = `"""Replaces the default weight: 1 for an object, 0 for a scalar or enum."""
directive @cost(
  """In points."""
  weight: Int!
) on ARGUMENT_DEFINITION | ENUM | FIELD_DEFINITION | INPUT_FIELD_DEFINITION | OBJECT | SCALAR

"""
Says how many items a list can hold, so that it can be priced before it runs.
"""
directive @listSize(
  """The size when no argument gives one."""
  assumedSize: Int

  """The arguments that give the size."""
  slicingArguments: [String!]

  """The lists beneath this field that the size applies to."""
  sizedFields: [String!]

  """Whether a request that gives no size is refused."""
  requireOneSlicingArgument: Boolean = true
) on FIELD_DEFINITION`;

/** The same, for a code-first schema. */
export const COST_DIRECTIVES = buildSchema(COST_DIRECTIVES_SDL, { assumeValid: true, noLocation: true })
  .getDirectives()
  .filter((directive) => !isSpecifiedDirective(directive));
