import { request as httpRequest } from 'undici';
import { expect } from 'vitest';
import { parseOrNothing } from '../../src/utils/exact-json.ts';

/** As much of `fetch` as a client reads, for a third of its work. */
async function lightFetch(url, init) {
  const { statusCode, headers, body } = await httpRequest(url, init);
  const lines = Object.entries(headers).flatMap(([name, values]) => [values].flat().map((it) => [name, it]));
  return { status: statusCode, headers: lines, text: () => body.text() };
}

/** A client of a GraphQL endpoint that always sends the given headers. */
export function clientOf(endpoint, ownHeaders = {}, send = lightFetch) {
  async function request(init, search = '') {
    const response = await send(endpoint + search, { ...init, headers: { ...ownHeaders, ...init.headers } });
    const text = await response.text();
    // A proxy passes on an answer that is not JSON.
    const body = parseOrNothing(text.replace(/^\uFEFF/, '')) ?? {};
    const error = body.errors?.[0];
    const { status } = response;
    const headers = new Headers([...response.headers]);
    return {
      status,
      headers,
      text,
      body,
      data: body.data,
      cost: body.extensions?.cost,
      error,
      code: error?.extensions?.code,
    };
  }

  const post = (body, headers = {}) =>
    request({
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });

  return {
    request,
    post,
    get: (params, headers) => request({ headers }, `?${new URLSearchParams(params)}`),
    query: (query, variables, headers) => post({ query, variables }, headers),
    with: (headers) => clientOf(endpoint, { ...ownHeaders, ...headers }, send),
    /** The data of a request that must succeed. */
    async data(query, variables) {
      const { body } = await post({ query, variables });
      expect(body.errors).toBeUndefined();
      return body.data;
    },
  };
}

export const bearer = (token) => ({ authorization: `Bearer ${token}` });

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
