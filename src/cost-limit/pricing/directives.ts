import {
  DirectiveLocation,
  GraphQLBoolean,
  GraphQLDirective,
  GraphQLInt,
  GraphQLList,
  GraphQLNonNull,
  GraphQLSchema,
  GraphQLString,
  printSchema,
} from 'graphql';

const names = new GraphQLList(new GraphQLNonNull(GraphQLString));

/** `@cost` and `@listSize`, for a code-first schema to declare. */
export const COST_DIRECTIVES = [
  new GraphQLDirective({
    name: 'cost',
    description: 'Replaces the default weight: 1 for an object, 0 for a scalar or enum.',
    locations: [
      DirectiveLocation.ARGUMENT_DEFINITION,
      DirectiveLocation.ENUM,
      DirectiveLocation.FIELD_DEFINITION,
      DirectiveLocation.INPUT_FIELD_DEFINITION,
      DirectiveLocation.OBJECT,
      DirectiveLocation.SCALAR,
    ],
    args: { weight: { type: new GraphQLNonNull(GraphQLInt), description: 'In points.' } },
  }),
  new GraphQLDirective({
    name: 'listSize',
    description: 'Says how many items a list can hold, so that it can be priced before it runs.',
    locations: [DirectiveLocation.FIELD_DEFINITION],
    args: {
      assumedSize: { type: GraphQLInt, description: 'The size when no argument gives one.' },
      slicingArguments: { type: names, description: 'The arguments that give the size.' },
      sizedFields: { type: names, description: 'The lists beneath this field that the size applies to.' },
      requireOneSlicingArgument: {
        type: GraphQLBoolean,
        defaultValue: true,
        description: 'Whether a request that gives no size is refused.',
      },
    },
  }),
];

/** The same, for a schema in SDL. */
export const COST_DIRECTIVES_SDL = printSchema(new GraphQLSchema({ directives: COST_DIRECTIVES }));
