import { once } from 'node:events';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { sha256 } from '../../src/platform/secrets.ts';
import { appForSuite, ROOMY_POLICY } from '../support/app.ts';
import { awkwardText, fuzz, jsonObjectText, jsonText, mutated } from '../support/fuzz.ts';

// A client's free bytes grow with the largest body, so a long run is not cut off.
const policy = { ...ROOMY_POLICY, limits: { maxBodyBytes: 100_000_000 } };
const app = appForSuite({ hasWorker: false, policy });
const INIT = '{"type":"connection_init"}';
const LAST = '{"type":"subscribe","id":"last","payload":{"query":"{ __typename }"}}';

// graphql-ws prints what it takes for a fault of the server.
beforeEach(() => void vi.spyOn(console, 'error').mockImplementation(() => {}));
afterEach(() => void vi.restoreAllMocks());

function expectNoFaultLogged() {
  const printed = console.error.mock.calls.splice(0);
  expect([...printed, ...app.logs.splice(0).filter(({ level }) => level === 'error')]).toEqual([]);
}

async function connect(init = INIT) {
  let connection;
  const socket = new WebSocket(app.endpoint.replace('http', 'ws'), 'graphql-transport-ws');
  socket
    .on('error', () => {})
    .on('upgrade', (response) => {
      connection = response.socket;
    });
  const received = [];
  socket.on('message', (data) => received.push(JSON.parse(data)));
  const closed = new Promise((resolve) => socket.on('close', (closeCode) => resolve({ closeCode })));
  /** Resolves with the first answer that has this id, or with the code that the socket closes with. */
  function ask(text, id) {
    const answer = new Promise((resolve) =>
      socket.on('message', () => received.at(-1).id === id && resolve(received.at(-1))),
    );
    socket.send(text);
    return Promise.race([answer, closed]);
  }
  /** In one write, so that each is handled while the earlier ones still run. A buffer is a whole frame. */
  function sendTogether(inputs) {
    connection.cork();
    for (const input of inputs) typeof input === 'string' ? socket.send(input) : connection.write(input);
    connection.uncork();
  }
  await once(socket, 'open');
  await ask(init);
  return { socket, sendTogether, received, closed, ask };
}

const DOCUMENTS = [
  '{ __typename }',
  'query A { viewer { id } } query B { __typename }',
  'query ($n: Int, $id: ID! = "usr_1") { publicPosts(first: $n) { nodes { id } } user(id: $id) { id } }',
  'mutation ($id: ID!) { follow(userId: $id) { id } }',
  'subscription ($on: Boolean! = true) { notificationReceived @include(if: $on) { __typename } }',
  '',
];
const document = fc.constantFrom(...DOCUMENTS);
const anything = jsonText.map((text) => JSON.parse(text));
const mostly = (usual) => fc.oneof({ weight: 5, arbitrary: usual }, anything);
const some = (model) => fc.record(model, { requiredKeys: [] });

const requests = fc.record(
  {
    query: fc.oneof({ weight: 3, arbitrary: document }, mutated(document)),
    operationName: mostly(fc.constantFrom(null, null, '', 'A', 'C')),
    variables: mostly(
      some({
        n: mostly(fc.integer({ min: -1, max: 200 })),
        id: mostly(awkwardText),
        on: mostly(fc.boolean()),
      }),
    ),
    documentId: mostly(fc.constantFrom(null, null, null, '', 'unknown')),
    extensions: mostly(
      some({
        persistedQuery: mostly(
          fc.record({ version: mostly(fc.constant(1)), sha256Hash: fc.constantFrom(sha256('unknown'), 'x') }),
        ),
      }),
    ),
  },
  { requiredKeys: ['query'] },
);

test('a request gets the same error code over HTTP and over a socket', () =>
  fuzz(
    60,
    fc.asyncProperty(requests, async (payload) => {
      const { socket, ask } = await connect();
      const answer = await ask(JSON.stringify({ type: 'subscribe', id: '1', payload }), '1');
      socket.terminate();
      const errors = answer.type === 'error' ? answer.payload : answer.payload?.errors;
      // The protocol closes the socket for a parameter of the wrong type.
      const code =
        answer.closeCode === 4400 ? 'BAD_REQUEST' : (answer.closeCode ?? errors?.[0].extensions?.code);
      const response = await fetch(app.endpoint, {
        method: 'POST',
        headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
        body: JSON.stringify(payload),
      });
      const [json] = /\{.*\}/s.exec(await response.text());
      expect(code).toBe(JSON.parse(json).errors?.[0].extensions?.code);
      expect(code).not.toBe('INTERNAL_SERVER_ERROR');
      expectNoFaultLogged();
    }),
  ));

const TYPES = ['connection_init', 'connection_ack', 'ping', 'pong', 'subscribe', 'next', 'error', 'complete'];
const DEEP = `{"a":${'['.repeat(10_000)}${']'.repeat(10_000)}}`;
const id = fc.constantFrom('1', '1', '__proto__', 'é'.repeat(60));
const message = (type, payload) =>
  fc
    .tuple(type, id, payload)
    .map(([type, id, payload]) => `{"type":"${type}","id":"${id}","payload":${payload}}`);
const subscribe = message(
  fc.constant('subscribe'),
  requests.map((request) => JSON.stringify(request)),
);
const other = message(
  fc.constantFrom(...TYPES),
  fc.oneof(jsonObjectText, jsonText, fc.constantFrom('[{"message":""}]', DEEP)),
);
const credential = fc.oneof(awkwardText, mutated(fc.constantFrom('Bearer csk_a', 'csk_a')), anything);
const credentials = some({ authorization: credential, 'X-API-Key': credential });
const init = fc.oneof(
  fc.constant(INIT),
  fc
    .oneof(credentials, fc.record({ headers: mostly(credentials) }))
    .map((payload) => JSON.stringify({ type: 'connection_init', payload })),
);

/** A whole frame with any flags and opcode, masked with zeros, or wrongly not masked. */
const frame = fc
  .tuple(
    fc.oneof(fc.constantFrom(0x81, 0x82, 0x89, 0x8a), fc.nat(255)),
    fc.uint8Array({ maxLength: 20 }),
    fc.nat(5),
  )
  .map(([first, bytes, way]) =>
    Buffer.from(
      way > 0 ? [first, 0x80 | bytes.length, 0, 0, 0, 0, ...bytes] : [first, bytes.length, ...bytes],
    ),
  );

test('no messages or frames are taken for a fault of the server', () =>
  fuzz(
    80,
    fc.asyncProperty(
      init,
      fc.array(fc.oneof(subscribe, subscribe, other, other, mutated(subscribe), frame), {
        minLength: 1,
        maxLength: 4,
      }),
      async (first, inputs) => {
        const { socket, sendTogether, received, ask } = await connect(first);
        sendTogether(inputs);
        const { closeCode } = await ask(LAST, 'last');
        socket.close();
        expect([1006, 1011, 4500]).not.toContain(closeCode);
        expect(JSON.stringify(received.filter(({ id }) => id))).not.toContain('INTERNAL_SERVER_ERROR');
        expectNoFaultLogged();
      },
    ),
  ));

const longId = LAST.replace('last', 'é'.repeat(60));

test.for([
  ['an acknowledgement', ['{"type":"connection_ack"}'], 4400],
  ['a result', ['{"type":"next","id":"1","payload":{}}'], 4400],
  ['an error', ['{"type":"error","id":"1","payload":[{"message":""}]}'], 4400],
  ['a ping that is nested too deeply', [`{"type":"ping","payload":${DEEP}}`], 4400],
  ['a long id twice', [longId, longId], 4409],
])('a client that sends %s is told of its mistake', async ([, messages, closeCode]) => {
  const { sendTogether, closed } = await connect();
  sendTogether(messages);
  expect(await closed).toEqual({ closeCode });
  expectNoFaultLogged();
});

test('a subscription ends with its socket, even if its id was used again', async () => {
  const payload = { authorization: `Bearer ${(await app.member()).token}` };
  const { socket, sendTogether, ask } = await connect(JSON.stringify({ type: 'connection_init', payload }));
  const start =
    '{"type":"subscribe","id":"1","payload":{"query":"subscription { notificationReceived { __typename } }"}}';
  app.logs.length = 0;
  sendTogether([start, '{"type":"complete","id":"1"}', start]);
  await ask(LAST, 'last');
  socket.close();
  await vi.waitFor(() => expect(app.logs.some(({ method }) => method === 'WS')).toBe(true), 5000);
  await vi.waitFor(() => expect(app.controlPlane.openStreams()).toBe(0), 5000);
});
