import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Sends an operation for server-sent events. `next` gives each result, and then undefined. */
export async function openEvents(endpoint, query, headers = {}) {
  const hangUp = new AbortController();
  onTestFinished(() => hangUp.abort());
  const response = await fetch(endpoint, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'text/event-stream', ...headers },
    body: JSON.stringify({ query }),
    signal: hangUp.signal,
  });
  const input = Readable.fromWeb(response.body).on('error', () => {});
  const lines = createInterface({ input })
    .on('error', () => {})
    [Symbol.asyncIterator]();
  return {
    status: response.status,
    headers: response.headers,
    close: () => hangUp.abort(),
    async next() {
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (line.value.startsWith('data: ')) return JSON.parse(line.value.slice('data: '.length));
      }
      return undefined;
    },
  };
}
