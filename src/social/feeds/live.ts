import type { Database } from '../../platform/database/database.ts';
import type { Logger } from '../../platform/log.ts';
import { Mailboxes } from '../../platform/mailboxes.ts';
import type { Topic } from '../../platform/signals.ts';
import type { Effects } from '../core/events/effects.ts';
import { cancelPush } from '../core/events/notify.ts';
import {
  ACTIVITY,
  type Activity,
  type Live,
  MESSAGE_SENT,
  NOTIFIED,
  POST_PUBLISHED,
  REPOSTED,
} from '../core/events/signals.ts';
import { readersAmong, timelineReposterOf } from './timeline/queries.ts';

/** Delivers signals from every instance to the subscriptions that are open on this one. */
export function listenForSignals(db: Database, effects: Effects, log: Logger): Live {
  const notifications = new Mailboxes<number>();
  const posts = new Mailboxes<number>();
  const messages = new Mailboxes<number>();
  const activity = new Mailboxes<Activity>();
  function listen<Message>(topic: Topic<Message>, receive: (message: Message) => unknown): void {
    effects.signals.listen(topic, receive, (error) => log.error({ err: error }, 'Cannot pass on a signal'));
  }

  listen(NOTIFIED, (added) =>
    Promise.all(
      added.map(
        ({ recipientId, id }) =>
          notifications.deliver(recipientId, id) && cancelPush(effects, 'notification', id),
      ),
    ),
  );
  listen(POST_PUBLISHED, async ({ postId, authorId }) => {
    for (const readerId of await readersAmong(db, posts.owners, authorId)) posts.deliver(readerId, postId);
  });
  listen(REPOSTED, async ({ postId, reposterId }) => {
    const deliveries = (await readersAmong(db, posts.owners, reposterId)).map(async (id) => {
      if ((await timelineReposterOf({ db, id }, postId)) === reposterId) posts.deliver(id, postId);
    });
    await Promise.all(deliveries);
  });
  listen(MESSAGE_SENT, ({ id, senderId, recipientId }) => {
    messages.deliver(senderId, id);
    return messages.deliver(recipientId, id) && cancelPush(effects, 'message', id);
  });
  listen(ACTIVITY, (event) => activity.deliver(event.recipientId, event));
  return { notifications, posts, messages, activity };
}
