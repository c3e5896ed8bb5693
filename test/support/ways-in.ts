import { clientOf } from './client.ts';
import { openEvents } from './events.ts';
import { socketTo } from './sockets.ts';

const asText = (params) =>
  Object.entries(params).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);

/** Each sends one operation's parameters, and resolves with its first result and any HTTP status of its own. */
export const WAYS_IN = {
  JSON: (endpoint, headers, params) => clientOf(endpoint, headers).post(params),
  GET: (endpoint, headers, params) => clientOf(endpoint, headers).get(asText(params)),
  async 'a batch'(endpoint, headers, params) {
    const { body } = await clientOf(endpoint, headers).post([params]);
    // A caller who is refused gets one answer for the whole batch.
    return { body: [body].flat()[0] };
  },
  'a form'(endpoint, headers, params) {
    const body = new FormData();
    body.set('operations', JSON.stringify(params));
    body.set('map', '{}');
    return clientOf(endpoint, headers, fetch).request({ method: 'POST', body });
  },
  async SSE(endpoint, headers, params) {
    const events = await openEvents(endpoint, params, headers);
    return { status: events.status, body: await events.next() };
  },
  'a socket': async (endpoint, headers, params) => ({
    body: await socketTo({ endpoint }, headers).query(params),
  }),
};
