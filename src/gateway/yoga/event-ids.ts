import type { IncomingMessage } from 'node:http';
import type { ExecutionResult } from 'graphql';
import { getSSEProcessor, mapAsyncIterator, type Plugin } from 'graphql-yoga';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';

/** Lets a subscription over server-sent events resume where the client lost its connection. */
export class EventIds {
  /** The client's `Last-Event-ID`. Check it as you would an argument. */
  readonly received: string | undefined;
  #current: string | undefined;

  constructor({ headers }: IncomingMessage) {
    this.received = headers['last-event-id']?.toString() || undefined;
  }

  get current(): string | undefined {
    return this.#current;
  }

  /** Call it in `subscribe` with the place where the stream starts, and then for each event before it is sent. */
  set(id: string): void {
    if (!/^[!-~]+$/.test(id)) throw new TypeError('An event id must be printable ASCII, with no spaces.');
    this.#current = id;
  }
}

/** Adds the `id` lines, which Yoga does not write, to the stream of a subscription that has set an id. */
export function useEventIds(): Plugin<object, { readonly gateway: { readonly eventIds?: EventIds } }> {
  const processEvents = getSSEProcessor();
  return {
    onResultProcess({ result, setResultProcessor, serverContext: { gateway } }) {
      const { eventIds } = gateway;
      const start = eventIds?.current;
      if (!eventIds || !start || !isAsyncIterable(result)) return;
      setResultProcessor(async (_, fetchAPI, type) => {
        const events = mapAsyncIterator(result, (event) => withId(event, eventIds.current));
        // Yoga reads the response's headers from the stream's own `extensions`.
        const { body, status, headers } = await processEvents(
          Object.assign({}, result, events),
          fetchAPI,
          type,
        );
        // A client that is cut off before the first event needs a place to resume from too.
        return new fetchAPI.Response(body && prefixed(`id: ${start}\n\n`, body, fetchAPI), {
          status,
          headers,
        });
      }, 'text/event-stream');
    },
  };
}

/** A refusal takes the place of an event. It gets no id, so that the event is sent on resuming. */
function withId(event: ExecutionResult, id: string | undefined) {
  if (!event.data) return event;
  return { ...event, stringify: (result: ExecutionResult) => `${JSON.stringify(result)}\nid: ${id}` };
}

function prefixed(text: string, body: ReadableStream, fetchAPI: { ReadableStream: typeof ReadableStream }) {
  const reader = body.getReader();
  return new fetchAPI.ReadableStream({
    start: (controller) => controller.enqueue(Buffer.from(text)),
    pull: (controller) =>
      reader.read().then(
        ({ done, value }) => (done ? controller.close() : controller.enqueue(value)),
        (error: unknown) => controller.error(error),
      ),
    cancel: (reason) => reader.cancel(reason),
  });
}
