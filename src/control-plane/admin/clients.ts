import { badInput, fieldError } from '../../platform/graphql/errors.ts';
import { parseInput, text } from '../../platform/graphql/input.ts';
import { noSettings, type Settings } from '../clients/client-settings.ts';
import { isReservedId, partnerIds } from '../clients/ids.ts';
import type { Partner } from '../clients/tables.ts';
import { lastSeen } from '../ledger/last-seen.ts';
import type { AdminBuilder, AdminContext } from './builder.ts';
import type { addChanges } from './changes.ts';
import type { addPartners } from './partners.ts';

/** An id such as `jwt:42` may be set up before its first request. Any other text may be a secret, pasted by mistake. */
const PREFIXED_ID = /^(key:[\da-f]{24}|(?!key:)[a-z][\w.-]*:\S+)$/;
const ID = { required: true, description: 'As the ledger names it, such as `jwt:42`.' } as const;
const idInput = text(1, 2000);

export function addClients(
  builder: AdminBuilder,
  { plan, overrides }: ReturnType<typeof addPartners> & ReturnType<typeof addChanges>,
): void {
  const client = builder.objectRef<Settings>('Client').implement({
    description: 'A user, a tenant, a key of your own or a partner, with what has been set for it.',
    fields: (t) => ({
      id: t.exposeID('clientId', { description: 'Such as `jwt:42`.' }),
      assignedPlan: t.exposeString('plan', {
        nullable: true,
        description: 'The name of the plan that it was given here. Null if its credential decides.',
      }),
      plan: t.field({
        type: plan,
        description:
          'Its terms, overrides included. With no `assignedPlan`, `member` stands in for the plan of its credential.',
        resolve: (settings, _, { clientSettings, directory: { plans } }) =>
          partnerIds.read(settings.clientId) !== undefined && settings.plan !== null
            ? plans.of({ ...settings, plan: settings.plan })
            : clientSettings.apply(settings, plans.member),
      }),
      overridden: t.stringList({
        description: "The terms that are the client's own.",
        resolve: (settings) => Object.keys(settings.overrides).sort(),
      }),
      suspended: t.exposeBoolean('suspended', {
        description:
          "Whether its requests get `CLIENT_SUSPENDED`. A tenant's suspension holds for all its users.",
      }),
      lastSeenAt: t.field({
        type: 'DateTime',
        nullable: true,
        description: 'The last minute in which the ledger names it.',
        resolve: ({ clientId }, _, { db, ledger }) => ledger.flush().then(() => lastSeen(db, clientId)),
      }),
    }),
  });
  const updateInput = builder.inputType('UpdateClientInput', {
    description: 'What is left out stays as it is.',
    fields: (t) => ({
      plan: t.string({
        description: "The name of a plan, in place of its credential's. Null brings that back.",
      }),
      overrides: t.field({ type: overrides, description: 'Null removes them all.' }),
      suspended: t.boolean({ description: 'True refuses all of its requests.' }),
    }),
  });

  builder.queryField('client', (t) =>
    t.field({
      type: client,
      nullable: true,
      description:
        'One client. Null for an id that the ledger does not name, unless it has a prefix such as `jwt:`.',
      args: { id: t.arg.id(ID) },
      resolve: (_, { id }, context) => findClient(id, context),
    }),
  );

  builder.mutationField('updateClient', (t) =>
    t.field({
      type: client,
      description: 'Changes a client, on every instance within 5 seconds.',
      args: {
        id: t.arg.id(ID),
        input: t.arg({ type: updateInput, required: true, description: 'The changes.' }),
      },
      async resolve(_, { id, input }, context) {
        const { directory, clientSettings, log } = context;
        if (!(await findClient(id, context))) throw fieldError('NOT_FOUND', 'The ledger has no such client.');
        const partnerId = partnerIds.read(id);
        const updated =
          partnerId === undefined
            ? await clientSettings.update(id, input)
            : settingsOf(await directory.update(partnerId, input));
        log.info({ clientId: id, input }, 'Updated a client');
        return updated;
      },
    }),
  );
}

async function findClient(id: string, context: AdminContext): Promise<Settings | undefined> {
  const { directory, clientSettings, ledger, db } = context;
  parseInput(idInput, id, 'id');
  if (id.startsWith('prt_')) {
    const partner = await directory.find(partnerIds.parse(id, 'id'));
    return partner && settingsOf(partner);
  }
  if (isReservedId(id))
    throw badInput(
      'id',
      'cannot be an address. All addresses are the client "anonymous", on that plan of the policy',
    );
  const settings = await clientSettings.find(id);
  if (settings || PREFIXED_ID.test(id)) return settings ?? noSettings(id);
  await ledger.flush();
  return (await lastSeen(db, id)) ? noSettings(id) : undefined;
}

function settingsOf({ id, plan, overrides, suspended }: Partner): Settings {
  return { clientId: partnerIds.format(id), plan, overrides, suspended };
}
