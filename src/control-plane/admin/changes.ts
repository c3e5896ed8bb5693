import { keyIds, partnerIds } from '../clients/ids.ts';
import type { AdminBuilder } from './builder.ts';
import { type addPartners, OAUTH, TERMS } from './partners.ts';

export function addChanges(builder: AdminBuilder, { apiKey, keyScope }: ReturnType<typeof addPartners>) {
  const overrides = builder.inputType('PlanOverrides', {
    description:
      "Terms in place of the plan's. One left out stays as it is, and null brings the plan's back, except for `dailyQuota`, `monthlyQuota` and `maxDebt`.",
    fields: (t) => ({
      capacity: t.int({ description: TERMS.capacity }),
      refillPerSecond: t.float({ description: TERMS.refillPerSecond }),
      maxQueryCost: t.int({ description: TERMS.maxQueryCost }),
      dailyQuota: t.int({ description: TERMS.dailyQuota }),
      monthlyQuota: t.float({ description: TERMS.monthlyQuota }),
      maxDebt: t.int({ description: TERMS.maxDebt }),
      exempt: t.boolean({ description: TERMS.exempt }),
      maxInFlight: t.int({ description: TERMS.maxInFlight }),
      persistedOnly: t.boolean({ description: TERMS.persistedOnly }),
    }),
  });
  const createInput = builder.inputType('CreatePartnerInput', {
    description: 'A new partner.',
    fields: (t) => ({
      name: t.string({ required: true, description: '1 to 100 characters.' }),
      plan: t.string({ required: true, description: 'The name of a plan.' }),
      overrides: t.field({ type: overrides, description: 'Its own terms.' }),
    }),
  });
  const updateInput = builder.inputType('UpdatePartnerInput', {
    description: 'What is left out stays as it is.',
    fields: (t) => ({
      name: t.string({ description: '1 to 100 characters.' }),
      plan: t.string({ description: 'The name of a plan. Overrides outlast a change of plan.' }),
      overrides: t.field({ type: overrides, description: 'Null removes them all.' }),
      suspended: t.boolean({ description: 'True refuses all of its requests.' }),
      redirectUris: t.stringList({ description: `${OAUTH.redirectUris} It replaces the list.` }),
      isPublicClient: t.boolean({ description: OAUTH.isPublicClient }),
    }),
  });
  const newApiKey = builder.objectRef<{ id: string; secret: string }>('NewApiKey').implement({
    description: 'A key that has just been made.',
    fields: (t) => ({
      id: t.exposeID('id', { description: 'What to revoke it by.' }),
      secret: t.exposeString('secret', { description: 'Shown this once. Only its hash is stored.' }),
    }),
  });

  builder.mutationFields((t) => ({
    createPartner: t.field({
      type: 'Partner',
      description: 'Adds a partner, with no keys yet.',
      args: { input: t.arg({ type: createInput, required: true, description: 'The partner.' }) },
      async resolve(_, { input }, { directory, log }) {
        const partner = await directory.create(input);
        log.info({ partnerId: partnerIds.format(partner.id), input }, 'Created a partner');
        return partner;
      },
    }),
    updatePartner: t.field({
      type: 'Partner',
      description: 'Changes a partner, on every instance within 5 seconds.',
      args: {
        id: t.arg.id({ required: true, description: 'The partner.' }),
        input: t.arg({ type: updateInput, required: true, description: 'The changes.' }),
      },
      async resolve(_, { id, input }, { directory, log }) {
        const partner = await directory.update(partnerIds.parse(id, 'id'), input);
        log.info({ partnerId: id, input }, 'Updated a partner');
        return partner;
      },
    }),
    createApiKey: t.field({
      type: newApiKey,
      description: "Adds a key. The partner's others go on working.",
      args: {
        partnerId: t.arg.id({ required: true, description: 'The partner.' }),
        label: t.arg.string({ description: 'What it is for, in at most 100 characters.' }),
        scope: t.arg({ type: keyScope, description: 'By default, it may do everything.' }),
        expiresAt: t.arg({ type: 'DateTime', description: 'By default, it never expires.' }),
      },
      async resolve(_, { partnerId, label, ...limits }, { directory, log }) {
        const { id, secret } = await directory.createKey(
          partnerIds.parse(partnerId, 'partnerId'),
          label,
          limits,
        );
        log.info({ partnerId, keyId: keyIds.format(id), ...limits }, 'Created a key');
        return { id: keyIds.format(id), secret };
      },
    }),
    revokeApiKey: t.field({
      type: apiKey,
      description: 'Ends a key for good, on every instance within 5 seconds.',
      args: { id: t.arg.id({ required: true, description: 'The key.' }) },
      async resolve(_, { id }, { directory, log }) {
        const key = await directory.revokeKey(keyIds.parse(id, 'id'));
        log.info({ partnerId: partnerIds.format(key.partnerId), keyId: id }, 'Revoked a key');
        return key;
      },
    }),
  }));

  return { overrides };
}
