import type { Database } from '../../platform/database/database.ts';
import type { Logger } from '../../platform/log.ts';
import { Mailboxes } from '../../platform/mailboxes.ts';
import type { Signals } from '../../platform/signals.ts';
import { NOTIFIED } from '../notifications/commands.ts';
import { POST_PUBLISHED } from '../timeline/events.ts';
import { readersAmong } from '../timeline/queries.ts';

export type Live = ReturnType<typeof listenForSignals>;

/** Passes every instance's signals to the subscriptions that are open on this one. */
export function listenForSignals(db: Database, signals: Signals, log: Logger) {
  const live = { notifications: new Mailboxes<number>(), posts: new Mailboxes<number>() };
  const onError = (error: unknown) => log.error({ err: error }, 'Cannot pass on a signal');

  signals.listen(
    NOTIFIED,
    (added) => {
      for (const { recipientId, id } of added) live.notifications.deliver(recipientId, id);
    },
    onError,
  );
  signals.listen(
    POST_PUBLISHED,
    async ({ postId, authorId }) => {
      for (const readerId of await readersAmong(db, live.posts.owners, authorId))
        live.posts.deliver(readerId, postId);
    },
    onError,
  );
  return live;
}
