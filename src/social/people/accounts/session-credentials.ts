import DataLoader from 'dataloader';
import { sql } from 'drizzle-orm';
import { Credentials } from '../../../platform/credentials.ts';
import type { Session } from '../../core/graph/context.ts';
import { decisions } from '../../core/tables/people.ts';

/** One kind of member's token. The lookups of one turn of the event loop share a call of `find`. */
export function sessionCredentials(
  prefix: string,
  find: (hashes: readonly string[]) => Promise<Session[]>,
): Credentials<Session> {
  const loader = new DataLoader(
    async (hashes: readonly string[]) => {
      const sessions = new Map((await find(hashes)).map((session) => [session.tokenHash, session]));
      return hashes.map((hash) => sessions.get(hash));
    },
    { cache: false, batchScheduleFn: setImmediate, maxBatchSize: 1000 },
  );
  return new Credentials(prefix, (hash) => loader.load(hash));
}

/** Null unless the member is suspended. Use it in a query on `users`. Drizzle would leave out the tables' names. */
export const suspensionReason = sql<string | null>`case when users.standing = 'suspended' then (
  select reason from ${decisions} where member_id = users.id and action = 'SUSPEND' order by id desc limit 1) end`;
