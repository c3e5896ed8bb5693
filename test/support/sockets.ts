import { createClient } from 'graphql-ws';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

/** A graphql-ws client that stays connected, and does not reconnect. */
export function socketTo({ endpoint }, connectionParams = {}) {
  let onClosed;
  const closed = new Promise((resolve) => {
    onClosed = resolve;
  });
  const client = createClient({
    url: endpoint.replace('http', 'ws'),
    webSocketImpl: WebSocket,
    connectionParams,
    lazy: false,
    retryAttempts: 0,
    onNonLazyError() {},
    on: { closed: ({ code }) => onClosed(code) },
  });
  onTestFinished(() => client.dispose().catch(() => {}));
  function subscribe(query, variables) {
    const results = client.iterate(
      typeof query === 'string' ? { query, variables } : { query: '', ...query },
    );
    // The client throws the errors of an `error` message.
    const asResult = (errors) =>
      Array.isArray(errors) ? { errors, isErrorMessage: true } : Promise.reject(errors);
    return { next: () => results.next().then(({ value }) => value, asResult) };
  }
  return { closed, subscribe, query: (query, variables) => subscribe(query, variables).next() };
}
