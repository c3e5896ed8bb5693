import { createPrivateKey } from 'node:crypto';
import { JWT } from 'google-auth-library';
import { z } from 'zod';
import { PermanentFailure, RetryLater } from '../../../platform/jobs/kinds.ts';
import { retryAfterSeconds } from '../../../platform/retry-after.ts';
import { parseSettings } from '../../../platform/settings.ts';
import { readJsonFile } from '../../../platform/text-file.ts';
import type { Pusher } from '../../core/events/effects.ts';

/** The least waits that FCM asks for: when a quota is exceeded, and after any other failure. */
const QUOTA_WAIT_SECONDS = 60;
const WAIT_SECONDS = 10;

const serviceAccount = z.object({
  project_id: z.string(),
  client_email: z.string(),
  private_key: z.string().refine(isRsaKey, 'is not an RSA private key'),
});
const failure = z.object({
  error: z.object({
    message: z.string().default(''),
    details: z.array(
      z.object({
        errorCode: z.string().optional(),
        fieldViolations: z.array(z.object({ field: z.string() })).optional(),
      }),
    ),
  }),
});

/** Firebase Cloud Messaging, by its HTTP v1 API. */
export async function fcmPusher(credentialsFile: string, fetchImplementation = fetch): Promise<Pusher> {
  const account = parseSettings(serviceAccount, await readJsonFile(credentialsFile), credentialsFile);
  const client = new JWT({
    email: account.client_email,
    key: account.private_key,
    scopes: ['https://www.googleapis.com/auth/firebase.messaging'],
    transporterOptions: { fetchImplementation, timeout: 10_000 },
  });
  return {
    async send(token, { id, text }) {
      const { status, headers, data } = await client.request({
        url: `https://fcm.googleapis.com/v1/projects/${account.project_id}/messages:send`,
        method: 'POST',
        data: {
          message: {
            token,
            notification: { body: text },
            data: { id },
            android: { notification: { tag: id } },
            apns: { headers: { 'apns-collapse-id': id } },
          },
        },
        validateStatus: () => true,
      });
      if (status === 200) return 'sent';
      const { code, blamesToken } = readFailure(data);
      if (blamesToken) return 'dead';
      const message = `FCM answered ${status}${code ? ` ${code}` : ''}.`;
      // A 401 with no code is about our access token, which is renewed.
      const isPassing = status === 429 || status >= 500 || (status === 401 && !code);
      if (!isPassing) throw new PermanentFailure(message);
      const least = status === 429 ? QUOTA_WAIT_SECONDS : WAIT_SECONDS;
      throw new RetryLater(message, Math.max(least, retryAfterSeconds(headers.get('retry-after'))));
    },
  };
}

/**
 * INVALID_ARGUMENT can be about any part of the message. SENDER_ID_MISMATCH is not held against the token, because
 * every token gets it if the credentials are for the wrong project.
 */
function readFailure(body: unknown): { code: string | undefined; blamesToken: boolean } {
  const { message = '', details = [] } = failure.safeParse(body).data?.error ?? {};
  const code = details.find(({ errorCode }) => errorCode)?.errorCode;
  const blamesToken =
    code === 'UNREGISTERED' ||
    (code === 'INVALID_ARGUMENT' && /not a valid FCM registration token/.test(message)) ||
    details.some(({ fieldViolations }) => fieldViolations?.some(({ field }) => field === 'message.token'));
  return { code, blamesToken };
}

function isRsaKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'rsa';
  } catch {
    return false;
  }
}
