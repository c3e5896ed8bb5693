import { CloseCode, MessageType } from 'graphql-ws';
import type { WebSocket } from 'ws';
import { asRecord } from '../../utils/is-record.ts';
import { isNestedTooDeeply } from '../../utils/nesting.ts';

const SENT_BY_SERVERS = new Set<unknown>([MessageType.ConnectionAck, MessageType.Next, MessageType.Error]);
const MAX_CLOSE_REASON_BYTES = 123;

/**
 * Closes the socket for the mistakes of a client that graphql-ws handles badly. It would take most of them for faults
 * of ours, print a stack trace, and close with 4500. Call this just after graphql-ws has started to listen.
 */
export function guardProtocol(socket: WebSocket): void {
  const [handle] = socket.listeners('message');
  // graphql-ws frees an id at "complete", before its operation has ended. If the id is then used again, it loses
  // track of one of the two streams, which outlives the socket.
  const runningIds = new Set<unknown>();

  socket.removeAllListeners('message').on('message', (data) => {
    if (socket.readyState !== socket.OPEN) return;
    const { type, id } = acceptedMessage(String(data)) ?? {};
    if (!type) return socket.close(CloseCode.BadRequest, 'Invalid message received');
    const starts = type === MessageType.Subscribe;
    if (starts && runningIds.has(id)) return socket.close(CloseCode.SubscriberAlreadyExists, reasonFor(id));
    if (starts) runningIds.add(id);
    const handling: unknown = handle?.call(socket, data);
    if (starts) void Promise.allSettled([handling]).then(() => runningIds.delete(id));
  });

  // These errors are a bad frame, such as one that is too large, and a write to a connection that has gone.
  socket.removeAllListeners('error').on('error', () => socket.close(CloseCode.BadRequest));
  const send = socket.send.bind(socket);
  Object.assign(socket, { send: (text: string, done?: () => void) => send(text, () => done?.()) });
}

function acceptedMessage(text: string): Record<string, unknown> | undefined {
  try {
    const message = asRecord(JSON.parse(text));
    // A pong repeats its ping's payload.
    const isTooDeep = message.type === MessageType.Ping && isNestedTooDeeply(message);
    return isTooDeep || SENT_BY_SERVERS.has(message.type) ? undefined : message;
  } catch {
    return undefined;
  }
}

/** The protocol's words, if they fit in a close frame. */
function reasonFor(id: unknown): string {
  const reason = typeof id === 'string' ? `Subscriber for ${id} already exists` : '';
  return Buffer.byteLength(reason) <= MAX_CLOSE_REASON_BYTES ? reason : 'Subscriber already exists';
}
