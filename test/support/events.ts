import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Sends a query, or an operation's parameters, for server-sent events. `next` gives each result, and then undefined. */
export async function openEvents(endpoint, query, headers = {}) {
  const hangUp = new AbortController();
  onTestFinished(() => hangUp.abort());
  const response = await fetch(endpoint, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'text/event-stream', ...headers },
    body: JSON.stringify(typeof query === 'string' ? { query } : query),
    signal: hangUp.signal,
  });
  const input = Readable.fromWeb(response.body).on('error', () => {});
  const lines = createInterface({ input })
    .on('error', () => {})
    [Symbol.asyncIterator]();
  let lastEventId;
  async function nextBlock() {
    const block = {};
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const [, field, value] = /^(\w*):? ?(.*)$/s.exec(line.value);
      block[field] = value;
      lastEventId = block.id ?? lastEventId;
      if (line.value === '') return block;
    }
    return undefined;
  }
  return {
    status: response.status,
    headers: response.headers,
    close: () => hangUp.abort(),
    /** The `Last-Event-ID` that a browser would send, once the stream has given one. */
    async lastEventId() {
      if (!lastEventId) await nextBlock();
      return lastEventId;
    },
    async next() {
      for (let block = await nextBlock(); block; block = await nextBlock()) {
        if (block.data) return JSON.parse(block.data);
      }
      return undefined;
    },
  };
}
