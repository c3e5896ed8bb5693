import { and, eq, gt, lt, ne, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../../../platform/database/database.ts';
import { deleteInBatches } from '../../../../platform/database/sql.ts';
import { badInput } from '../../../../platform/graphql/errors.ts';
import { parseInput, text } from '../../../../platform/graphql/input.ts';
import { HOUR, handle, type JobHandler, type JobKind, periodic } from '../../../../platform/jobs/kinds.ts';
import { generateSecret, sha256 } from '../../../../platform/secrets.ts';
import { notConfigured } from '../../../core/errors.ts';
import type { Effects } from '../../../core/events/effects.ts';
import { users } from '../../../core/tables/people.ts';
import { type Accounts, emailText, newPassword } from '../commands.ts';
import { rememberAddress } from '../known-addresses.ts';
import { hashPassword } from '../passwords.ts';
import { passwordResets } from '../tables.ts';
import { linkTo, MAX_MAILS_AN_HOUR, minutesAgo } from './mailing.ts';

const MAIL_RESET: JobKind<string> = {
  name: 'accounts.mail-reset',
  lane: 'leased',
  payload: z.string(),
  retries: 5,
};

const resetInput = z.object({ token: text(0, 200).trim(), newPassword });

/** A job looks the account up, so that neither the response nor its timing reveals who has one. */
export async function requestReset(db: Database, { jobs, mailer }: Effects, email: string): Promise<void> {
  if (!mailer) throw notConfigured('Password resets are', 'SMTP_URL');
  await jobs.enqueue(db, MAIL_RESET, parseInput(emailText, email, 'email').toLowerCase());
}

export async function resetPassword({ db, sessions, address }: Accounts, input: unknown): Promise<void> {
  const given = parseInput(resetInput, input);
  const passwordHash = await hashPassword(given.newPassword);
  await db.transaction(async (tx) => {
    const isLive = and(
      eq(passwordResets.hash, sha256(given.token)),
      gt(passwordResets.createdAt, minutesAgo(30)),
    );
    const [reset] = await tx.select().from(passwordResets).where(isLive);
    // A link works only while the password is unchanged, so any change invalidates every link.
    const [member] = reset
      ? await tx
          .update(users)
          .set({ passwordHash })
          .where(
            and(
              eq(users.id, reset.userId),
              eq(users.passwordHash, reset.passwordHash),
              ne(users.status, 'deleted'),
            ),
          )
          .returning({ id: users.id })
      : [];
    if (!member) throw badInput('token', 'has expired or been used. Ask for a new link');
    await sessions.revokeAll(tx, member.id);
    await rememberAddress(tx, member.id, address);
  });
}

export function resetJobs({ mailer }: Effects): JobHandler[] {
  async function mail(db: Database, email: string): Promise<void> {
    const token = generateSecret('csr_');
    const hash = sha256(token);
    const recipient = await db.transaction(async (tx) => {
      const isThem = and(eq(sql`lower(${users.email})`, email), ne(users.status, 'deleted'));
      const [member] = await tx.select().from(users).where(isThem).for('no key update');
      if (!member) return undefined;
      const sent = await tx.$count(
        passwordResets,
        and(eq(passwordResets.userId, member.id), gt(passwordResets.createdAt, minutesAgo(60))),
      );
      if (sent >= MAX_MAILS_AN_HOUR) return undefined;
      await tx.insert(passwordResets).values({ hash, userId: member.id, passwordHash: member.passwordHash });
      return member.email;
    });
    if (!recipient || !mailer) return;
    const text = `To choose a new password, open this link within 30 minutes. It works once.\n\n${linkTo(mailer.resetUrl, token)}\n\nIf you did not ask for it, you need do nothing.\n`;
    await mailer
      .send({ to: recipient, subject: 'Reset your CafeSocial password', text })
      .catch(async (error: unknown) => {
        await db.delete(passwordResets).where(eq(passwordResets.hash, hash));
        throw error;
      });
  }

  return [
    handle(MAIL_RESET, mail),
    periodic('accounts.expire-resets', 'leased', HOUR, (db) =>
      deleteInBatches(db, passwordResets, lt(passwordResets.createdAt, minutesAgo(60))),
    ),
  ];
}
