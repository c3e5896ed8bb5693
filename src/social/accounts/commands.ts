import { and, eq, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { onlyRow, violatedUniqueIndex } from '../../platform/database/sql.ts';
import { badInput, fieldError } from '../graph/errors.ts';
import { parseInput, text } from '../graph/input.ts';
import { nameText } from '../users/commands.ts';
import { users } from '../users/tables.ts';
import { hashPassword, NO_PASSWORD, verifyPassword } from './passwords.ts';
import type { Session, Sessions } from './sessions.ts';

const newPassword = text(8, 200);
const triedPassword = text(0, 200);
/** Phone keyboards add a space after an address. */
const emailText = text(0, 254).trim();

const signUpInput = z.object({
  alias: z.string().regex(/^\w{3,30}$/, 'must have 3 to 30 letters (a to z), digits or underscores'),
  email: emailText.pipe(z.email('must be an email address')),
  password: newPassword,
  name: nameText.nullish(),
});
const logInInput = z.object({ email: emailText, password: triedPassword });
const changePasswordInput = z.object({ currentPassword: triedPassword, newPassword });

const FIELD_BY_UNIQUE_INDEX = new Map([
  ['users_alias_key', 'alias'],
  ['users_email_key', 'email'],
]);

export interface Accounts {
  readonly db: Database;
  readonly sessions: Sessions;
}

export interface Login {
  readonly memberId: number;
  readonly token: string;
}

export async function signUp({ db, sessions }: Accounts, input: unknown): Promise<Login> {
  const { password, ...profile } = parseInput(signUpInput, input);
  const passwordHash = await hashPassword(password);
  try {
    return await db.transaction(async (tx) => {
      const { id } = onlyRow(
        await tx
          .insert(users)
          .values({ ...profile, passwordHash })
          .returning({ id: users.id }),
      );
      return { memberId: id, token: await sessions.issue(tx, id) };
    });
  } catch (error) {
    const field = FIELD_BY_UNIQUE_INDEX.get(violatedUniqueIndex(error) ?? '');
    throw field ? fieldError('CONFLICT', `That ${field} is taken. Choose another.`, field) : error;
  }
}

export async function logIn({ db, sessions }: Accounts, input: unknown): Promise<Login> {
  const { email, password } = parseInput(logInInput, input);
  const [account] = await db
    .select({ id: users.id, passwordHash: users.passwordHash })
    .from(users)
    .where(eq(sql`lower(${users.email})`, email.toLowerCase()));
  const wrong = () => fieldError('UNAUTHENTICATED', 'The email or the password is wrong.');
  // Hashes for an unknown email too, so that the time taken does not tell who has an account.
  const isRight = await verifyPassword(password, account?.passwordHash ?? NO_PASSWORD);
  if (!account || !isRight) throw wrong();

  return db.transaction(async (tx) => {
    // A password changed during the hashing must not leave a token from the old one behind.
    const [unchanged] = await tx
      .select({ id: users.id })
      .from(users)
      .where(hasPassword(account))
      .for('no key update');
    if (!unchanged) throw wrong();
    return { memberId: account.id, token: await sessions.issue(tx, account.id) };
  });
}

export async function changePassword(
  { db, sessions }: Accounts,
  session: Session,
  input: unknown,
): Promise<void> {
  const passwords = parseInput(changePasswordInput, input);
  const account = onlyRow(
    await db
      .select({ id: users.id, passwordHash: users.passwordHash })
      .from(users)
      .where(eq(users.id, session.memberId)),
  );
  const wrong = () => badInput('currentPassword', 'is wrong');
  if (!(await verifyPassword(passwords.currentPassword, account.passwordHash))) throw wrong();

  const passwordHash = await hashPassword(passwords.newPassword);
  await db.transaction(async (tx) => {
    const [changed] = await tx
      .update(users)
      .set({ passwordHash })
      .where(hasPassword(account))
      .returning({ id: users.id });
    if (!changed) throw wrong();
    await sessions.revokeOthers(tx, session);
  });
}

function hasPassword({ id, passwordHash }: { id: number; passwordHash: string }) {
  return and(eq(users.id, id), eq(users.passwordHash, passwordHash));
}
