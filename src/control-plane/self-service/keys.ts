import { z } from 'zod';
import { badInput, fieldError } from '../../platform/graphql/errors.ts';
import { keyIds } from '../clients/ids.ts';
import type { ApiKeys } from '../clients/keys.ts';
import type { ApiKey } from '../clients/tables.ts';
import type { Methods } from './call.ts';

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
