import apn from '@parse/node-apn';
import { InputError, messageOf } from '../../../platform/errors.ts';
import { PermanentFailure, RetryLater } from '../../../platform/jobs/kinds.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import type { Pusher } from '../../core/events/effects.ts';

const DEAD = /^(Unregistered|ExpiredToken)$/;
/** Apple says not to retry these. A good token gets the first two if `APNS_SANDBOX` or `APNS_TOPIC` is wrong. */
const PERMANENT = /^(BadDeviceToken|DeviceTokenNotForTopic|Forbidden|PayloadTooLarge)$/;
const WELL_FORMED_TOKEN = /^([\da-f]{2})+$/i;
/** The wait that Apple asks for after a 5xx. */
const SERVER_ERROR_WAIT_SECONDS = 900;

/** Apple Push Notification service, with a signing key. */
export async function apnsPusher(
  {
    keyFile,
    keyId,
    teamId,
    topic,
    isSandbox,
  }: Record<'keyFile' | 'keyId' | 'teamId' | 'topic', string> & { isSandbox: boolean },
  server: Pick<apn.ProviderOptions, 'address' | 'port' | 'ca'> = {},
): Promise<Pusher> {
  const key = Buffer.from(await readTextFile(keyFile));
  let provider: apn.Provider;
  try {
    provider = new apn.Provider({ token: { key, keyId, teamId }, production: !isSandbox, ...server });
  } catch (error) {
    throw new InputError(`${keyFile} is not an APNs signing key: ${messageOf(error)}`);
  }
  return {
    async send(token, { id, text }) {
      const push = new apn.Notification({
        alert: text,
        topic,
        collapseId: id,
        pushType: 'alert',
        payload: { id },
      });
      const [failure] = (await provider.send(push, token)).failed;
      if (!failure) return 'sent';
      const reason = failure.response?.reason ?? '';
      if (DEAD.test(reason) || (reason === 'BadDeviceToken' && !WELL_FORMED_TOKEN.test(token))) return 'dead';
      const message = `APNs failed: ${reason || failure.error?.message}`;
      if (PERMANENT.test(reason)) throw new PermanentFailure(message);
      throw Number(failure.status) >= 500
        ? new RetryLater(message, SERVER_ERROR_WAIT_SECONDS)
        : new Error(message);
    },
    close: () => provider.shutdown(),
  };
}
