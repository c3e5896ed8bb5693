import { and, eq, gt, lt, ne } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../../../platform/database/database.ts';
import { deleteInBatches, violatedUniqueIndex } from '../../../../platform/database/sql.ts';
import { inTransaction } from '../../../../platform/database/transaction.ts';
import { badInput, fieldError } from '../../../../platform/graphql/errors.ts';
import { parseInput, text } from '../../../../platform/graphql/input.ts';
import { HOUR, handle, type JobHandler, type JobKind, periodic } from '../../../../platform/jobs/kinds.ts';
import { generateSecret, sha256 } from '../../../../platform/secrets.ts';
import { notConfigured } from '../../../core/errors.ts';
import type { Actor, Effects } from '../../../core/events/effects.ts';
import { users } from '../../../core/tables/people.ts';
import { type Accounts, confirmPassword, newEmail } from '../commands.ts';
import { emailLinks, passwordResets } from '../tables.ts';
import { linkTo, MAX_MAILS_AN_HOUR, minutesAgo } from './mailing.ts';

const LINK_MINUTES = 24 * 60;
/** With no `change`, the link is for the address that the member has. */
const request = z.object({
  memberId: z.int(),
  change: z.object({ email: z.string(), passwordDigest: z.string() }).optional(),
});
const MAIL_LINK: JobKind<z.output<typeof request>> = {
  name: 'accounts.mail-verification',
  lane: 'leased',
  payload: request,
  retries: 5,
};
const MAIL_NOTICE: JobKind<string> = {
  name: 'accounts.mail-changed',
  lane: 'leased',
  payload: z.string(),
  retries: 5,
};

/** Sends nothing if verification is not set up, so that members can still sign up. */
export async function welcome(db: Database, { jobs, mailer }: Effects, memberId: number): Promise<void> {
  if (mailer?.verificationUrl) await jobs.enqueue(db, MAIL_LINK, { memberId });
}

export async function requestVerification(actor: Actor): Promise<void> {
  requireMailer(actor);
  await actor.jobs.enqueue(actor.db, MAIL_LINK, { memberId: actor.id });
}

/** Whether the address is taken is told only to someone who can read its mail. */
export async function requestEmailChange(
  accounts: Accounts,
  actor: Actor,
  input: { newEmail: string; password: string },
) {
  requireMailer(actor);
  const email = parseInput(newEmail, input.newEmail, 'newEmail');
  const { passwordHash } = await confirmPassword(accounts, actor.id, input.password, 'password');
  await actor.jobs.enqueue(actor.db, MAIL_LINK, {
    memberId: actor.id,
    change: { email, passwordDigest: sha256(passwordHash) },
  });
}

export async function verifyEmail(db: Database, { jobs }: Effects, token: string): Promise<void> {
  const hash = sha256(parseInput(text(0, 200).trim(), token, 'token'));
  const isLive = and(eq(emailLinks.hash, hash), gt(emailLinks.createdAt, minutesAgo(LINK_MINUTES)));
  await inTransaction(db, async (tx) => {
    const [link] = await tx.select().from(emailLinks).where(isLive);
    const member = link && (await lockedMember(tx, link.userId));
    if (!link || !member || link.accountDigest !== digestOf(member))
      throw badInput('token', 'has expired or been used. Ask for a new link');
    await tx.update(users).set({ email: link.email, isEmailVerified: true }).where(eq(users.id, member.id));
    if (link.email === member.email) return;
    // Whoever reads the old address must not be able to take the account back.
    await tx.delete(passwordResets).where(eq(passwordResets.userId, member.id));
    await jobs.enqueue(tx, MAIL_NOTICE, member.email);
  }).catch((error: unknown) => {
    throw violatedUniqueIndex(error)
      ? fieldError('CONFLICT', 'Another member has that email.', 'token')
      : error;
  });
}

export function emailJobs({ mailer }: Effects): JobHandler[] {
  async function mailLink(db: Database, { memberId, change }: z.output<typeof request>): Promise<void> {
    if (!mailer?.verificationUrl) return;
    const token = generateSecret('csv_');
    const hash = sha256(token);
    const to = await db.transaction(async (tx) => {
      const member = await lockedMember(tx, memberId);
      const isWanted = change
        ? change.passwordDigest === sha256(member?.passwordHash ?? '')
        : !member?.isEmailVerified;
      const isRecent = and(eq(emailLinks.userId, memberId), gt(emailLinks.createdAt, minutesAgo(60)));
      if (!member || !isWanted || (await tx.$count(emailLinks, isRecent)) >= MAX_MAILS_AN_HOUR)
        return undefined;
      const email = change?.email ?? member.email;
      await tx.insert(emailLinks).values({ hash, userId: memberId, email, accountDigest: digestOf(member) });
      return email;
    });
    if (!to) return;
    const text = `To use this address for your CafeSocial account, open this link within 24 hours.\n\n${linkTo(mailer.verificationUrl, token)}\n\nIf you did not ask for it, you need do nothing.\n`;
    await mailer.send({ to, subject: 'Confirm your email address', text }).catch(async (error: unknown) => {
      await db.delete(emailLinks).where(eq(emailLinks.hash, hash));
      throw error;
    });
  }

  return [
    handle(MAIL_LINK, mailLink),
    handle(MAIL_NOTICE, async (_, to) =>
      mailer?.send({
        to,
        subject: 'Your CafeSocial email address has changed',
        text: 'Your CafeSocial account now uses another email address. If you did not change it, reply to this mail.\n',
      }),
    ),
    periodic('accounts.expire-email-links', 'leased', HOUR, (db) =>
      deleteInBatches(db, emailLinks, lt(emailLinks.createdAt, minutesAgo(LINK_MINUTES))),
    ),
  ];
}

function requireMailer({ mailer }: Effects): void {
  if (!mailer?.verificationUrl) throw notConfigured('Email verification is', 'EMAIL_VERIFICATION_URL');
}

async function lockedMember(tx: Database, id: number) {
  const isThem = and(eq(users.id, id), ne(users.status, 'deleted'));
  return (await tx.select().from(users).where(isThem).for('no key update'))[0];
}

/** A link ends when any of these changes. So it works once, and a new password undoes a thief's request. */
function digestOf({ email, isEmailVerified, passwordHash }: typeof users.$inferSelect): string {
  return sha256(`${email} ${isEmailVerified} ${passwordHash}`);
}
