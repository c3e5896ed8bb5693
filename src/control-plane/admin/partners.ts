import type { IdFormat } from '../../platform/graphql/ids.ts';
import type { Page } from '../clients/directory.ts';
import { keyIds, partnerIds } from '../clients/ids.ts';
import type { NamedPlan } from '../clients/plans.ts';
import type { ApiKey } from '../clients/tables.ts';
import { type AdminBuilder, type AdminContext, FIRST, pageSize } from './builder.ts';

export const TERMS = {
  capacity: 'The points that the bucket holds when full.',
  refillPerSecond: 'The points that it gains each second.',
  maxQueryCost: 'The most that one request may cost.',
  dailyQuota: 'Points a day, from 00:00 UTC. Null for no quota.',
  monthlyQuota: 'Points a calendar month, in UTC. Null for no quota. It is a Float because it outgrows Int.',
  maxDebt: 'How far below 0 the bucket may fall. Null for no limit.',
  exempt:
    'Whether requests are charged and never refused by the plan. Of the other terms, only `persistedOnly` then applies.',
  maxInFlight: 'Requests at once, on each instance.',
  persistedOnly: 'Whether only trusted documents may run.',
};

export const OAUTH = {
  redirectUris: 'Where OAuth may send a user back to. With none, the partner cannot use OAuth.',
  isPublicClient: 'Whether its app gets OAuth tokens without a key, as a mobile or browser app must.',
};

export const AFTER = { description: 'The id that the page before ended with.' };

export const partnerOfClient = {
  type: 'Partner',
  nullable: true,
  description: 'Null for a client that is not one.',
  resolve({ clientId }: { clientId: string }, _: object, { directory }: AdminContext) {
    const id = partnerIds.read(clientId);
    return id === undefined ? null : directory.find(id);
  },
} as const;

export function addPartners(builder: AdminBuilder) {
  const plan = builder.objectRef<NamedPlan>('Plan').implement({
    description: 'What a client may spend.',
    fields: (t) => ({
      name: t.exposeString('name', { description: 'Its key under `plans` in the policy.' }),
      capacity: t.exposeInt('capacity', { description: TERMS.capacity }),
      refillPerSecond: t.exposeFloat('refillPerSecond', { description: TERMS.refillPerSecond }),
      maxQueryCost: t.exposeInt('maxQueryCost', { description: TERMS.maxQueryCost }),
      dailyQuota: t.exposeInt('dailyQuota', { nullable: true, description: TERMS.dailyQuota }),
      monthlyQuota: t.exposeFloat('monthlyQuota', { nullable: true, description: TERMS.monthlyQuota }),
      maxDebt: t.exposeInt('maxDebt', { nullable: true, description: TERMS.maxDebt }),
      exempt: t.exposeBoolean('exempt', { description: TERMS.exempt }),
      maxInFlight: t.exposeInt('maxInFlight', { description: TERMS.maxInFlight }),
      persistedOnly: t.exposeBoolean('persistedOnly', { description: TERMS.persistedOnly }),
    }),
  });

  const keyScope = builder.enumType('KeyScope', {
    description: 'What a key is limited to.',
    values: { READ: { value: 'read', description: 'Queries and subscriptions.' } },
  });

  const apiKey = builder.objectRef<ApiKey>('ApiKey').implement({
    description: "One of a partner's keys, without its secret.",
    fields: (t) => ({
      id: t.id({ description: 'Such as `key_1`.', resolve: ({ id }) => keyIds.format(id) }),
      label: t.exposeString('label', { nullable: true, description: 'What it is for.' }),
      createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was made.' }),
      lastUsedAt: t.expose('lastUsedAt', {
        type: 'DateTime',
        nullable: true,
        description: 'Its last use, to within a minute.',
      }),
      revokedAt: t.expose('revokedAt', {
        type: 'DateTime',
        nullable: true,
        description: 'Null unless it has been revoked.',
      }),
      scope: t.expose('scope', {
        type: keyScope,
        nullable: true,
        description: 'Null if it may do everything.',
      }),
      expiresAt: t.expose('expiresAt', {
        type: 'DateTime',
        nullable: true,
        description: 'Null if it never expires.',
      }),
    }),
  });

  builder.objectType('Partner', {
    description: 'A client with one budget over all of its keys.',
    fields: (t) => ({
      id: t.id({ description: 'Such as `prt_1`.', resolve: ({ id }) => partnerIds.format(id) }),
      name: t.exposeString('name', { description: 'For people to read.' }),
      plan: t.field({
        type: plan,
        description:
          'The terms in force, overrides included. `free` stands in for a plan that the policy has lost.',
        resolve: (partner, _, { directory }) => directory.plans.of(partner),
      }),
      overridden: t.stringList({
        description: "The terms that are the partner's own.",
        resolve: ({ overrides }) => Object.keys(overrides).sort(),
      }),
      suspended: t.exposeBoolean('suspended', {
        description: 'Whether its requests get `CLIENT_SUSPENDED`.',
      }),
      createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was added.' }),
      redirectUris: t.exposeStringList('redirectUris', { description: OAUTH.redirectUris }),
      isPublicClient: t.exposeBoolean('isPublicClient', { description: OAUTH.isPublicClient }),
      apiKeys: t.field({
        type: [apiKey],
        description: 'Its keys, revoked ones too, oldest first.',
        args: { first: t.arg.int(FIRST), after: t.arg.id(AFTER) },
        resolve: ({ id }, args, { directory }) => directory.listKeys(id, pageOf(args, keyIds)),
      }),
    }),
  });

  builder.queryFields((t) => ({
    partner: t.field({
      type: 'Partner',
      nullable: true,
      description: 'One partner.',
      args: { id: t.arg.id({ required: true, description: 'Its id.' }) },
      resolve: (_, { id }, { directory }) => directory.find(partnerIds.parse(id, 'id')),
    }),
    partners: t.field({
      type: ['Partner'],
      description: 'The partners, oldest first.',
      args: { first: t.arg.int(FIRST), after: t.arg.id(AFTER) },
      resolve: (_, args, { directory }) => directory.list(pageOf(args, partnerIds)),
    }),
    plans: t.field({
      type: [plan],
      description: 'The plans of the policy.',
      resolve: (_, __, { directory }) => directory.plans.all,
    }),
  }));

  return { apiKey, keyScope, plan };
}

export function pageOf(
  { first, after }: { first: number; after?: string | null },
  ids: IdFormat<number>,
): Page {
  return { first: pageSize(first), afterId: after ? ids.parse(after, 'after') : 0 };
}
