import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { badInput, fieldError } from '../../platform/graphql/errors.ts';
import type { Jobs } from '../../platform/jobs/queue.ts';
import { deliveryIds, endpointIds, keyIds } from '../clients/ids.ts';
import type { ApiKeys, KeyTerms } from '../clients/keys.ts';
import type { ApiKey } from '../clients/tables.ts';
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

/** One request by a partner about its own account. */
export interface Call {
  readonly key: KeyTerms;
  readonly pathId: string;
  readonly query: URLSearchParams;
  /** Reads the JSON body. Throws `BAD_USER_INPUT` if it does not fit. */
  input<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema>>;
  /** Every change leaves a line. */
  record(change: string, subject: object): void;
}

/** What each method of one route answers with. */
export type Methods = Readonly<Record<string, (call: Call) => Promise<object>>>;

/** Revoked keys are kept, so the limit on live keys does not bound the table. */
const MAX_KEYS_A_DAY = 100;

const newKey = z.strictObject({
  label: z.string().nullish(),
  scope: z.string().nullish(),
  expiresAt: z
    .union([z.iso.datetime({ offset: true }), z.iso.date()], 'must be written like 2027-06-30T00:00:00Z')
    .transform((text) => new Date(text))
    .nullish(),
});

function shown({ id, label, scope, createdAt, lastUsedAt, expiresAt, revokedAt }: ApiKey) {
  return { id: keyIds.format(id), label, scope, createdAt, lastUsedAt, expiresAt, revokedAt };
}

export function keyRoutes(keys: ApiKeys): Record<string, Methods> {
  return {
    '/v1/partner/keys': {
      async GET({ key }) {
        const live = await keys.listLive(key.clientId);
        return { keys: live.map((it) => ({ ...shown(it), isCurrent: it.id === key.id })) };
      },
      async POST({ key, input, record }) {
        const { label, scope, expiresAt: asked } = await input(newKey);
        // Otherwise a partner could undo the expiry that the operator set.
        const expiresAt = asked ?? key.expiresAt;
        if (expiresAt && key.expiresAt && expiresAt > key.expiresAt)
          throw badInput('expiresAt', `cannot be later than this key's own, ${key.expiresAt.toISOString()}`);
        if ((await keys.createdInLastDay(key.clientId)) >= MAX_KEYS_A_DAY)
          throw fieldError('CONFLICT', `A partner may create ${MAX_KEYS_A_DAY} keys in 24 hours.`);
        const created = await keys.create(key.clientId, { label, scope, expiresAt });
        record('Created a key', { keyId: keyIds.format(created.id), scope, expiresAt });
        return { ...shown(created), secret: created.secret };
      },
    },
    '/v1/partner/keys/:id': {
      async DELETE({ key, pathId, record }) {
        const id = keyIds.parse(pathId, 'id');
        // So a partner cannot lock itself out.
        if (id === key.id)
          throw fieldError('CONFLICT', 'A key cannot revoke itself. Send this with its successor.');
        const revoked = await keys.revoke(id, key.clientId);
        record('Revoked a key', { keyId: pathId });
        return shown(revoked);
      },
    },
  };
}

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
