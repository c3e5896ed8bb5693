import { createTransport } from 'nodemailer';
import { PermanentFailure } from '../../../platform/jobs/kinds.ts';
import { isRecord } from '../../../utils/is-record.ts';
import type { Mail } from '../../core/events/effects.ts';

export function smtpSender({ smtpUrl, from }: Record<'smtpUrl' | 'from', string>) {
  // The default timeouts outlast a job's lease, so a second worker would send a second link.
  const transport = createTransport({ url: smtpUrl, connectionTimeout: 10_000, socketTimeout: 30_000 });
  return async ({ to, subject, text }: Mail): Promise<void> => {
    await transport
      .sendMail({ from, to: { name: '', address: to }, subject, text })
      .catch((cause: unknown) => {
        throw isPermanent(cause)
          ? new PermanentFailure('The mail server refused the mail.', { cause })
          : cause;
      });
  };
}

/** In SMTP, a 4xx reply asks for another attempt, and a 5xx reply asks for none. */
function isPermanent(error: unknown): boolean {
  return isRecord(error) && typeof error.responseCode === 'number' && error.responseCode >= 500;
}
