import { checkedPartnerId, deliveryIds, endpointIds } from '../clients/ids.ts';
import {
  createEndpoint,
  deleteEndpoint,
  listDeliveries,
  listEndpoints,
  resend,
  setEndpointEnabled,
} from '../webhooks/endpoints.ts';
import type { Delivery, Endpoint } from '../webhooks/tables.ts';
import { type AdminBuilder, AFTER, FIRST, pageOf } from './builder.ts';

const EVENTS = 'The types of event that it gets.';
const SCORE_ABOVE = 'If set, it gets only events that have a score above this.';

export function addWebhooks(builder: AdminBuilder, eventTypes: readonly string[]): void {
  const state = builder.enumType('DeliveryState', {
    description: 'Where a delivery stands.',
    values: {
      PENDING: { description: 'It will be tried, or tried again.' },
      DELIVERED: { description: 'The endpoint answered with a 2xx.' },
      FAILED: { description: 'It was tried for a day, or its endpoint is disabled.' },
    },
  });
  const delivery = builder.objectRef<Delivery>('WebhookDelivery').implement({
    description: 'One event for one endpoint. It is kept for 30 days.',
    fields: (t) => ({
      id: t.id({ description: 'Such as `dlv_1`.', resolve: ({ id }) => deliveryIds.format(id) }),
      event: t.exposeString('event', { description: 'Its type.' }),
      subjectId: t.exposeID('subjectId', { description: 'The id of what the event is about.' }),
      state: t.expose('state', { type: state, description: 'Where it stands.' }),
      attempts: t.exposeInt('attempts', { description: 'How many have been made.' }),
      lastOutcome: t.exposeString('lastOutcome', {
        nullable: true,
        description: 'A status, or why there was none.',
      }),
      lastAttemptAt: t.expose('lastAttemptAt', {
        type: 'DateTime',
        nullable: true,
        description: 'When the last was made.',
      }),
      createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When the event happened.' }),
    }),
  });
  const endpoint = builder.objectRef<Endpoint>('WebhookEndpoint').implement({
    description: 'Where a partner is sent events.',
    fields: (t) => ({
      id: t.id({ description: 'Such as `whk_1`.', resolve: ({ id }) => endpointIds.format(id) }),
      partnerId: t.exposeID('clientId', { description: 'Whose it is.' }),
      url: t.exposeString('url', { description: 'What is posted to.' }),
      events: t.exposeStringList('events', { description: EVENTS }),
      scoreAbove: t.exposeInt('scoreAbove', { nullable: true, description: SCORE_ABOVE }),
      isEnabled: t.exposeBoolean('isEnabled', { description: 'An answer of 410 turns it off.' }),
    }),
  });
  const created = builder.objectRef<Endpoint>('NewWebhookEndpoint').implement({
    description: 'An endpoint that has just been added.',
    fields: (t) => ({
      id: t.id({ description: 'Such as `whk_1`.', resolve: ({ id }) => endpointIds.format(id) }),
      secret: t.exposeString('secret', {
        description: 'What the partner verifies deliveries with. Shown this once.',
      }),
    }),
  });

  builder.queryFields((t) => ({
    webhookEndpoints: t.field({
      type: [endpoint],
      description: 'Oldest first.',
      args: { first: t.arg.int(FIRST), after: t.arg.id(AFTER) },
      resolve: (_, args, { db }) => listEndpoints(db, pageOf(args, endpointIds)),
    }),
    webhookDeliveries: t.field({
      type: [delivery],
      description: "An endpoint's log, newest first.",
      args: {
        endpointId: t.arg.id({ required: true, description: 'The endpoint.' }),
        first: t.arg.int(FIRST),
        after: t.arg.id(AFTER),
      },
      resolve: (_, args, { db }) =>
        listDeliveries(db, endpointIds.parse(args.endpointId, 'endpointId'), pageOf(args, deliveryIds)),
    }),
  }));

  builder.mutationFields((t) => {
    const id = t.arg.id({ required: true, description: 'Its id.' });
    return {
      createWebhookEndpoint: t.field({
        type: created,
        description: 'Adds an endpoint. A partner may have 10.',
        args: {
          partnerId: t.arg.id({ required: true, description: 'The partner.' }),
          url: t.arg.string({ required: true, description: 'What to post to.' }),
          events: t.arg.stringList({ required: true, defaultValue: [...eventTypes], description: EVENTS }),
          scoreAbove: t.arg.int({ description: SCORE_ABOVE }),
        },
        async resolve(_, { partnerId, ...input }, { db, log }) {
          const added = await createEndpoint(db, checkedPartnerId(partnerId, 'partnerId'), input, eventTypes);
          log.info({ partnerId, endpointId: endpointIds.format(added.id) }, 'Created a webhook endpoint');
          return added;
        },
      }),
      setWebhookEndpointEnabled: t.field({
        type: endpoint,
        description: 'Turns an endpoint on or off. Events are not kept for one that is off.',
        args: { id, isEnabled: t.arg.boolean({ required: true, description: 'Whether it gets events.' }) },
        async resolve(_, args, { db, log }) {
          const changed = await setEndpointEnabled(db, endpointIds.parse(args.id, 'id'), args.isEnabled);
          log.info(args, 'Updated a webhook endpoint');
          return changed;
        },
      }),
      deleteWebhookEndpoint: t.field({
        type: endpoint,
        description: 'Deletes an endpoint and its log.',
        args: { id },
        async resolve(_, args, { db, log }) {
          const deleted = await deleteEndpoint(db, endpointIds.parse(args.id, 'id'));
          log.info(args, 'Deleted a webhook endpoint');
          return deleted;
        },
      }),
      resendWebhookDelivery: t.field({
        type: delivery,
        description: 'Sends a delivery again, under the same `webhook-id`, with a new day of retries.',
        args: { id },
        resolve: (_, args, { db, jobs }) => resend(db, jobs, deliveryIds.parse(args.id, 'id')),
      }),
    };
  });
}
