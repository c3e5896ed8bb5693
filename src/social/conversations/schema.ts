import type { Activity } from '../core/events/signals.ts';
import type { Builder, ObjectRef } from '../core/graph/builder.ts';
import { addConnection, childList, paged } from '../core/graph/connections.ts';
import { requireMember } from '../core/graph/context.ts';
import { conversationIds, messageIds, userIds } from '../core/ids.ts';
import { seenBy } from '../core/visibility/viewer.ts';
import { memberIn } from '../people/users/queries.ts';
import { markMessagesRead, sendMessage, signalTyping } from './commands.ts';
import { messageFeed } from './feed.ts';
import {
  type Conversation,
  findConversation,
  lastMessageId,
  type Message,
  messagesWith,
  ownConversations,
} from './queries.ts';

export function addMessages(builder: Builder): void {
  const messageType = builder.objectRef<Message>('Message').implement({
    description: 'A direct message. Only its two members see it.',
    fields: (t) => ({
      id: t.id({ description: 'Such as `msg_10`.', resolve: ({ id }) => messageIds.format(id) }),
      sender: t.field({ type: 'User', description: 'Who wrote it.', resolve: memberIn('senderId') }),
      recipient: t.field({ type: 'User', description: 'Whom it is for.', resolve: memberIn('recipientId') }),
      body: t.exposeString('body', { description: 'What it says.' }),
      sentAt: t.expose('sentAt', { type: 'DateTime', description: 'When it was sent.' }),
    }),
  });
  const messageConnection = addConnection(builder, messageType);

  addLiveMessages(builder, messageType);

  const conversationType = builder.objectRef<Conversation>('Conversation').implement({
    description: 'The messages between the viewer and one other member.',
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.id({
        description: 'Such as `cnv_10_12`. It is the same for both members.',
        resolve: ({ memberId, id }) => conversationIds.format([memberId, id]),
      }),
      with: t.field({ type: 'User', description: 'The other member.', resolve: memberIn('id') }),
      lastMessageAt: t.expose('lastMessageAt', { type: 'DateTime', description: 'When either last wrote.' }),
      hasUnread: t.exposeBoolean('hasUnread', {
        description: 'Whether they have written since the viewer last read.',
      }),
      readByOtherUpTo: t.id({
        nullable: true,
        description: 'The last message that they have read.',
        resolve: ({ otherReadThrough }) =>
          otherReadThrough > 0 ? messageIds.format(otherReadThrough) : null,
      }),
      messages: childList(t, messagesWith, {
        type: messageConnection,
        description: 'Newest first.',
      }),
    }),
  });
  const conversationConnection = addConnection(builder, conversationType);

  builder.queryFields((t) => ({
    conversations: t.field({
      type: conversationConnection,
      nullable: true,
      description: "The viewer's conversations, the most recently written in first.",
      ...paged(t.arg),
      resolve: (_, page, context) => ownConversations(requireMember(context), page),
    }),
    conversation: t.field({
      type: conversationType,
      nullable: true,
      description: "The viewer's conversation with a member.",
      args: { userId: t.arg.id({ required: true, description: 'The other member.' }) },
      resolve: (_, { userId }, context) =>
        findConversation(requireMember(context), userIds.parse(userId, 'userId')),
    }),
  }));

  const input = builder.inputType('SendMessageInput', {
    description: 'A new message.',
    fields: (t) => ({
      userId: t.id({ required: true, description: 'Whom it is for.' }),
      body: t.string({ required: true, description: '1 to 2,000 characters.' }),
    }),
  });

  builder.mutationFields((t) => ({
    sendMessage: t.field({
      type: messageType,
      nullable: true,
      description: 'Writes to a member. A private profile takes messages from its followers only.',
      args: { input: t.arg({ type: input, required: true, description: 'The message.' }) },
      async resolve(_, { input: { userId, body } }, context) {
        const member = requireMember(context);
        return seenBy(member, await sendMessage(member, userIds.parse(userId, 'userId'), body));
      },
    }),
    markMessagesRead: t.field({
      type: conversationType,
      nullable: true,
      description: 'Marks a message and all before it as read, and tells the other member. Idempotent.',
      args: {
        upTo: t.arg.id({ required: true, description: 'The newest message that the viewer has seen.' }),
      },
      async resolve(_, { upTo }, context) {
        const member = requireMember(context);
        return findConversation(member, await markMessagesRead(member, messageIds.parse(upTo, 'upTo')));
      },
    }),
  }));
}

function addLiveMessages(builder: Builder, messageType: ObjectRef<Message>): void {
  const kind = builder.enumType('ActivityKind', {
    description: 'What the other member is doing.',
    values: {
      TYPING: { description: 'They are typing. Show it for a few seconds.' },
      READ: { description: 'They have read up to a message.' },
    },
  });
  const activity = builder.objectRef<Activity>('ConversationActivity').implement({
    description: "A passing sign from one of the viewer's conversations.",
    fields: (t) => ({
      kind: t.expose('kind', { type: kind, description: 'What it is.' }),
      userId: t.id({ description: 'The other member.', resolve: ({ memberId }) => userIds.format(memberId) }),
      messageId: t.id({
        nullable: true,
        description: 'For `READ`, the last message read.',
        resolve: ({ messageId }) => (messageId === null ? null : messageIds.format(messageId)),
      }),
    }),
  });

  builder.mutationField('signalTyping', (t) =>
    t.boolean({
      nullable: true,
      description: 'Tells the other member of a conversation that the viewer is typing.',
      args: { userId: t.arg.id({ required: true, description: 'The other member.' }) },
      resolve: (_, { userId }, context) =>
        signalTyping(requireMember(context), userIds.parse(userId, 'userId')).then(() => true),
    }),
  );

  builder.subscriptionFields((t) => ({
    messageAdded: t.field({
      type: messageType,
      description: 'Each message that the viewer sends or gets, in order.',
      args: {
        after: t.arg.id({
          description: 'The last message that the client has. Those since come first. `msg_0` is before all.',
        }),
      },
      subscribe: async (_, { after }, context): Promise<AsyncIterable<Message>> => {
        const member = requireMember(context);
        const { eventIds, hangUp } = context.gateway;
        // A client that reconnects by itself sends its first request again, so the header is the newer.
        const [last, field] = eventIds?.received ? [eventIds.received, 'Last-Event-ID'] : [after, 'after'];
        const given = last == null ? Number.POSITIVE_INFINITY : messageIds.parse(last, field);
        // An id that is not yet used, as after a restore from a backup, would hide the messages up to it.
        const afterId = Math.min(given, await lastMessageId(member));
        eventIds?.set(messageIds.format(afterId));
        return messageFeed(member, afterId, context.live.messages, hangUp);
      },
      resolve: (message, _, { gateway }) => {
        gateway.eventIds?.set(messageIds.format(message.id));
        return message;
      },
    }),
    conversationActivity: t.field({
      type: activity,
      description: "Typing and read receipts in the viewer's conversations.",
      subscribe: (_, __, context) =>
        context.live.activity.open(requireMember(context).id, context.gateway.hangUp),
      resolve: (event) => event,
    }),
  }));
}
