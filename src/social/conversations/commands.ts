import { and, eq, lt, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { onlyRow } from '../../platform/database/sql.ts';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import { notFound } from '../core/errors.ts';
import type { Actor } from '../core/events/effects.ts';
import { requestPushes } from '../core/events/notify.ts';
import { ACTIVITY, MESSAGE_SENT } from '../core/events/signals.ts';
import { bodyText } from '../core/input.ts';
import { follows } from '../core/tables/people.ts';
import { isFollow } from '../people/follows/commands.ts';
import { changeRelation, type OtherMember } from '../people/users/relations.ts';
import { findMessage } from './queries.ts';
import { conversations, type MessageRow, messages } from './tables.ts';

const MESSAGES_LOCK = 2;

export function sendMessage(actor: Actor, recipientId: number, text: string): Promise<MessageRow> {
  const [senderId, body] = [actor.id, parseInput(bodyText, text, 'body')];
  return changeRelation(actor, recipientId, async (tx, recipient) => {
    await assertAcceptsMessages(tx, senderId, recipient);
    // The locks make a member's messages commit in id order, so reading after an id never misses one.
    for (const id of [senderId, recipientId].sort((a, b) => a - b)) {
      await tx.execute(sql`select pg_advisory_xact_lock(${MESSAGES_LOCK}, hashint8(${id}))`);
    }
    const message = onlyRow(await tx.insert(messages).values({ senderId, recipientId, body }).returning());
    const { id, sentAt: lastMessageAt } = message;
    await tx
      .insert(conversations)
      .values([
        { memberId: senderId, otherId: recipientId, lastMessageAt },
        { memberId: recipientId, otherId: senderId, lastMessageAt, lastReceived: id },
      ])
      .onConflictDoUpdate({
        target: [conversations.memberId, conversations.otherId],
        set: {
          lastMessageAt,
          lastReceived: sql`greatest(${conversations.lastReceived}, excluded.last_received)`,
        },
      });
    actor.signals.send(tx, MESSAGE_SENT, { id, senderId, recipientId });
    await requestPushes(tx, actor, 'message', [{ id, recipientId }]);
    return message;
  });
}

export function signalTyping(actor: Actor, recipientId: number): Promise<void> {
  return changeRelation(actor, recipientId, async (tx, recipient) => {
    await assertAcceptsMessages(tx, actor.id, recipient);
    // Require a conversation, or typing signals could harass a stranger and leave no record.
    if ((await tx.$count(conversations, isConversation(actor.id, recipientId))) === 0)
      throw notFound('conversation');
    actor.signals.send(tx, ACTIVITY, { kind: 'TYPING', memberId: actor.id, recipientId, messageId: null });
  });
}

/** Resolves with the other member's id. */
export async function markMessagesRead(actor: Actor, messageId: number): Promise<number> {
  const message = await findMessage(actor, messageId);
  if (!message) throw notFound('message');
  const otherId = message.senderId === actor.id ? message.recipientId : message.senderId;
  const [advanced] = await actor.db
    .update(conversations)
    .set({ readThrough: messageId })
    .where(and(isConversation(actor.id, otherId), lt(conversations.readThrough, messageId)))
    .returning();
  if (advanced)
    actor.signals.send(actor.db, ACTIVITY, {
      kind: 'READ',
      memberId: actor.id,
      recipientId: otherId,
      messageId,
    });
  return otherId;
}

async function assertAcceptsMessages(tx: Database, senderId: number, recipient: OtherMember): Promise<void> {
  if (recipient.isBlockedByMember)
    throw fieldError('FORBIDDEN', 'Unblock this member before writing to them.');
  if (
    recipient.isPrivate &&
    (await tx.$count(follows, and(isFollow(senderId, recipient.id), eq(follows.accepted, true)))) === 0
  ) {
    throw fieldError('FORBIDDEN', 'Only followers can message a private profile.');
  }
}

function isConversation(memberId: number, otherId: number) {
  return and(eq(conversations.memberId, memberId), eq(conversations.otherId, otherId));
}
