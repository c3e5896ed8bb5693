import { parseInput } from '../../../platform/graphql/input.ts';
import type { Actor } from '../../core/events/effects.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { addConnection, paged } from '../../core/graph/connections.ts';
import { requireMember } from '../../core/graph/context.ts';
import { userIds } from '../../core/ids.ts';
import { searchText } from '../../core/input.ts';
import { findUser, findUserByAlias } from './queries.ts';
import { searchUsers } from './search.ts';

export function addUsers(builder: Builder): void {
  const userType = builder.objectType('User', {
    description: 'A member. What the viewer may not see of them is null, or an empty list.',
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.id({ description: 'Such as `usr_10`.', resolve: (user) => userIds.format(user.id) }),
      alias: t.exposeString('alias', { description: 'Their handle, unique whatever its case.' }),
      bio: t.exposeString('bio', { nullable: true, description: 'What they say of themselves.' }),
      isPrivate: t.exposeBoolean('isPrivate', {
        description: 'Whether only accepted followers see their posts.',
      }),
      name: t.exposeString('name', {
        nullable: true,
        description: 'Shown to members who may see their posts.',
      }),
      email: t.exposeString('email', { nullable: true, description: 'Shown to its owner alone.' }),
      isEmailVerified: t.exposeBoolean('isEmailVerified', {
        nullable: true,
        description: 'Whether they have used a link that was mailed to `email`. Shown to its owner alone.',
      }),
    }),
  });
  addConnection(builder, userType);

  builder.queryFields((t) => ({
    viewer: t.field({
      type: 'User',
      nullable: true,
      description: 'The member whose token the request carries. Null without one.',
      resolve: (_, __, { viewer }) => (viewer.id === null ? null : findUser(viewer, viewer.id)),
    }),
    user: t.field({
      type: 'User',
      nullable: true,
      description: 'A member, by id.',
      args: { id: t.arg.id({ required: true, description: 'Such as `usr_10`.' }) },
      resolve: (_, { id }, { viewer }) => findUser(viewer, userIds.parse(id, 'id')),
    }),
    userByAlias: t.field({
      type: 'User',
      nullable: true,
      description: 'A member, by alias.',
      args: { alias: t.arg.string({ required: true, description: 'In any case.' }) },
      resolve: (_, { alias }, { viewer }) =>
        findUserByAlias(viewer, parseInput(searchText, alias, 'alias').toLowerCase()),
    }),
    searchUsers: t.field({
      type: 'UserConnection',
      description:
        'Members whose alias starts with the text, and then those whose name has each of its words.',
      args: {
        text: t.arg.string({ required: true, description: 'Case, accents and a leading @ do not matter.' }),
        ...paged(t.arg).args,
      },
      directives: { cost: { weight: 20 }, ...paged(t.arg).directives },
      resolve: (_, { text, ...page }, { viewer }) =>
        searchUsers(viewer, parseInput(searchText, text, 'text'), page),
    }),
  }));
}

/** Adds a mutation that changes the viewer's relation to another member, and returns that member. */
export function addRelationMutation(
  builder: Builder,
  name: string,
  description: string,
  command: (actor: Actor, otherId: number) => Promise<void>,
): void {
  builder.mutationField(name, (t) =>
    t.field({
      type: 'User',
      nullable: true,
      description: `${description} Idempotent.`,
      args: { userId: t.arg.id({ required: true, description: 'The other member.' }) },
      resolve: async (_, { userId }, context) => {
        const member = requireMember(context);
        const otherId = userIds.parse(userId, 'userId');
        await command(member, otherId);
        return findUser(member, otherId);
      },
    }),
  );
}
