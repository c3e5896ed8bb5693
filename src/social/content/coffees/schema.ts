import { parseInput } from '../../../platform/graphql/input.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { addConnection, childList, paged } from '../../core/graph/connections.ts';
import { coffeeIds } from '../../core/ids.ts';
import { searchText } from '../../core/input.ts';
import { type Coffee, coffeesMatching, findCoffee, postsAbout } from './queries.ts';

export function addCoffees(builder: Builder): void {
  const coffeeType = builder.objectRef<Coffee>('Coffee').implement({
    description: "A coffee in the shop's catalogue.",
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.exposeID('id', { description: 'Such as `caf_001`.' }),
      name: t.exposeString('name', { description: 'As the shop lists it.' }),
      origin: t.exposeString('origin', { nullable: true, description: 'Where it was grown.' }),
      shopUrl: t.exposeString('shopUrl', { description: 'Its address in the shop, which is another API.' }),
      posts: childList(t, postsAbout, {
        type: 'PostConnection',
        description: 'Its tastings, newest first.',
      }),
    }),
  });
  const coffeeConnection = addConnection(builder, coffeeType);

  builder.objectField('Post', 'coffee', (t) =>
    t.field({
      type: coffeeType,
      nullable: true,
      description: 'The coffee that was tasted, if it is in the catalogue.',
      resolve: ({ viewer, coffeeId }) => (coffeeId === null ? null : findCoffee(viewer, coffeeId)),
    }),
  );

  builder.queryFields((t) => ({
    coffee: t.field({
      type: coffeeType,
      nullable: true,
      description: 'A coffee, by id.',
      args: { id: t.arg.id({ required: true, description: 'Such as `caf_001`.' }) },
      resolve: (_, { id }, { viewer }) => findCoffee(viewer, coffeeIds.parse(id, 'id')),
    }),
    coffees: t.field({
      type: coffeeConnection,
      description: 'The catalogue, by name.',
      args: {
        text: t.arg.string({ description: 'Parts of the name or origin. Case and accents do not matter.' }),
        ...paged(t.arg).args,
      },
      directives: paged(t.arg).directives,
      resolve: (_, { text, ...page }, { viewer }) =>
        coffeesMatching(viewer, parseInput(searchText, text ?? '', 'text'), page),
    }),
  }));
}
