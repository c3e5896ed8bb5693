import { type GraphQLSchema, getNamedType, isLeafType, isObjectType } from 'graphql';
import type { RequiredScopes } from '../../../gateway/index.ts';

export const SCOPES = ['read', 'write', 'messages'] as const;
export type Scope = (typeof SCOPES)[number];

/**
 * The types and root fields that each scope opens. Whatever is not listed is closed to every token and key that has
 * scopes, so a new mutation or type stays closed until it is added here.
 */
const OPENED: Readonly<Record<Scope, string>> = {
  read: `Node User Post Comment HiddenComment Coffee Hashtag Photo Follow PostChange Notification
    NotificationEvent TimelineSignal Query.unreadNotificationCount`,
  write: `FollowResult ImageUpload
    Mutation.createPost Mutation.updatePost Mutation.deletePost Mutation.addComment Mutation.deleteComment
    Mutation.likePost Mutation.unlikePost Mutation.repost Mutation.undoRepost
    Mutation.follow Mutation.followMany Mutation.unfollow Mutation.updateFollow
    Mutation.acceptFollower Mutation.removeFollower Mutation.block Mutation.unblock
    Mutation.updateProfile Mutation.requestImageUpload Mutation.confirmImageUpload Mutation.removeProfilePhoto
    Mutation.markNotificationsRead Mutation.report Mutation.appeal`,
  messages: `Conversation ConversationActivity Message
    Mutation.sendMessage Mutation.markMessagesRead Mutation.signalTyping`,
};

const SCOPE_BY_NAME = new Map(
  SCOPES.flatMap((scope) => OPENED[scope].split(/\s+/).map((name) => [name, scope] as const)),
);
const OPEN_TO_ALL = ['PageInfo', 'RateLimit'];

/** The scopes that open a type, with its connection and edge, or a root field. Undefined if it is closed. */
export function scopesOpening(name: string): Scope[] | undefined {
  if (OPEN_TO_ALL.includes(name)) return [];
  const scope = SCOPE_BY_NAME.get(name.replace(/(Connection|Edge)$/, ''));
  return scope && [scope];
}

export function requiredScopesIn(schema: GraphQLSchema): RequiredScopes {
  const required = new Map<string, Scope[] | undefined>();
  for (const type of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    for (const field of Object.values(type.getFields())) {
      const returned = getNamedType(field.type);
      const returnedName = isLeafType(returned) ? undefined : returned.name;
      required.set(`${type.name}.${field.name}`, scopesOfField(type.name, field.name, returnedName));
    }
  }
  return (field) => required.get(field);
}

/** `returned` is undefined for a scalar or an enum. */
function scopesOfField(type: string, field: string, returned: string | undefined): Scope[] | undefined {
  const coordinate = `${type}.${field}`;
  if (type === 'Query' || type === 'Subscription') return scopesOpening(returned ?? coordinate);
  // `node { id }` selects the id of every type of node. Its resolver checks the type that was asked for.
  if (field === 'id') return [];
  const own = scopesOpening(type === 'Mutation' ? coordinate : type);
  // Without `read`, an app still gets the scalars of what it wrote, and of the other member in a conversation.
  const beyondRead = (scopes: Scope[] | undefined) => scopes?.filter((scope) => scope !== 'read');
  if (!returned) return coordinate === 'User.email' ? own : beyondRead(own);
  const reached = beyondRead(scopesOpening(returned));
  return own && reached && [...own, ...reached];
}
