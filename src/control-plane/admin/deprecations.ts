import { parseInput, text } from '../../platform/graphql/input.ts';
import type { Deprecation } from '../policy/policy.ts';
import { type AdminBuilder, FIRST, pageSize } from './builder.ts';
import { partnerOfClient } from './clients.ts';

export function addDeprecations(builder: AdminBuilder): void {
  const use = builder.objectRef<{ clientId: string; lastUsedAt: Date }>('DeprecatedUse').implement({
    description: 'A client that has used something deprecated in the last 90 days.',
    fields: (t) => ({
      clientId: t.exposeID('clientId', { description: 'As in `usage`.' }),
      partner: t.field(partnerOfClient),
      lastUsedAt: t.expose('lastUsedAt', {
        type: 'DateTime',
        description: 'Its last use, to within 10 minutes.',
      }),
    }),
  });

  const deprecation = builder.objectRef<Deprecation & { name: string }>('Deprecation').implement({
    description: 'A field or route that the policy deprecates.',
    fields: (t) => ({
      name: t.exposeString('name', { description: 'Such as `Book.isbn` or `/v1/books/:id`.' }),
      since: t.expose('since', { type: 'DateTime', description: 'When it is deprecated from.' }),
      sunset: t.expose('sunset', { type: 'DateTime', description: 'When it may stop working.' }),
      link: t.exposeString('link', { description: 'The page that says what to use now.' }),
      successor: t.exposeString('successor', {
        nullable: true,
        description: 'The route that replaces this one.',
      }),
      clients: t.field({
        type: [use],
        description: 'Who still uses it, by id.',
        args: {
          first: t.arg.int(FIRST),
          after: t.arg.id({ description: 'The `clientId` that the page before ended with.' }),
        },
        resolve: ({ name }, { first, after }, { deprecatedUses }) =>
          deprecatedUses.list(name, pageSize(first), parseInput(text(0, 3000), after ?? '', 'after')),
      }),
    }),
  });

  builder.queryField('deprecations', (t) =>
    t.field({
      type: [deprecation],
      description: 'What is deprecated, and who still uses it.',
      resolve: (_, __, { deprecatedUses }) =>
        Object.entries(deprecatedUses.deprecations).map(([name, terms]) => ({ name, ...terms })),
    }),
  );
}
