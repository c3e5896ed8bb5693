import { sql } from 'drizzle-orm';

/** For one account, and for each kind of link. */
export const MAX_MAILS_AN_HOUR = 3;

export const minutesAgo = (minutes: number) => sql`now() - ${minutes} * interval '1 minute'`;

/** The token goes in the fragment, which browsers do not send to servers. */
export function linkTo(page: string, token: string): string {
  return Object.assign(new URL(page), { hash: `token=${token}` }).href;
}
