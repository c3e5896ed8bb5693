import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import { deliveryIds, endpointIds } from '../clients/ids.ts';
import type { Policy } from '../policy/policy.ts';
import {
  assertOwnsEndpoint,
  createEndpoint,
  deleteEndpoint,
  endpointsOf,
  listDeliveries,
  resend,
  setEndpointEnabled,
} from '../webhooks/endpoints.ts';
import type { Delivery, Endpoint } from '../webhooks/tables.ts';
import type { Call, Methods } from './call.ts';

const PAGE_SIZE = 100;

const newEndpoint = z.strictObject({
  url: z.string('must be an http:// or https:// URL'),
  events: z.array(z.string()).optional(),
  scoreAbove: z.number().nullish(),
});
const endpointChanges = z.strictObject({ isEnabled: z.boolean('must be true or false') });

function shownEndpoint({ id, url, events, scoreAbove, isEnabled }: Endpoint) {
  return { id: endpointIds.format(id), url, events, scoreAbove, isEnabled };
}

function shownDelivery(delivery: Delivery) {
  const { id, event, subjectId, state, attempts, lastOutcome, lastAttemptAt, createdAt } = delivery;
  return {
    id: deliveryIds.format(id),
    event,
    subjectId,
    state,
    attempts,
    lastOutcome,
    lastAttemptAt,
    createdAt,
  };
}

export function webhookRoutes(
  { db, jobs, policy }: { readonly db: Database; readonly jobs: Jobs; readonly policy: () => Policy },
  eventTypes: readonly string[],
): Record<string, Methods> {
  async function ownEndpoint({ key }: Call, givenId: string, name = 'id'): Promise<number> {
    const id = endpointIds.parse(givenId, name);
    await assertOwnsEndpoint(db, key.clientId, id);
    return id;
  }

  return {
    '/v1/partner/webhooks': {
      GET: async ({ key }) => ({ webhooks: (await endpointsOf(db, key.clientId)).map(shownEndpoint) }),
      async POST({ key, input, record }) {
        // A partner could otherwise make the gateway call into the operator's network.
        if (policy().webhooks.allowPrivateAddresses)
          throw fieldError(
            'FORBIDDEN',
            'This gateway delivers to private addresses, so only its operator may add an endpoint.',
          );
        const added = await createEndpoint(
          db,
          key.clientId,
          { events: eventTypes, ...(await input(newEndpoint)) },
          eventTypes,
        );
        record('Created a webhook endpoint', { endpointId: endpointIds.format(added.id) });
        return { ...shownEndpoint(added), secret: added.secret };
      },
    },
    '/v1/partner/webhooks/:id': {
      async PATCH(call) {
        const { isEnabled } = await call.input(endpointChanges);
        const changed = await setEndpointEnabled(db, await ownEndpoint(call, call.pathId), isEnabled);
        call.record('Updated a webhook endpoint', { endpointId: call.pathId, isEnabled });
        return shownEndpoint(changed);
      },
      async DELETE(call) {
        const deleted = await deleteEndpoint(db, await ownEndpoint(call, call.pathId));
        call.record('Deleted a webhook endpoint', { endpointId: call.pathId });
        return shownEndpoint(deleted);
      },
    },
    '/v1/partner/deliveries': {
      async GET(call) {
        const endpointId = await ownEndpoint(call, call.query.get('webhook') ?? '', 'webhook');
        const after = call.query.get('after');
        const page = { first: PAGE_SIZE, afterId: after ? deliveryIds.parse(after, 'after') : 0 };
        return { deliveries: (await listDeliveries(db, endpointId, page)).map(shownDelivery) };
      },
    },
    '/v1/partner/deliveries/:id': {
      async POST({ key, pathId, record }) {
        const resent = await resend(db, jobs, deliveryIds.parse(pathId, 'id'), key.clientId);
        record('Resent a webhook delivery', { deliveryId: pathId });
        return shownDelivery(resent);
      },
    },
  };
}
