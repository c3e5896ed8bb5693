import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';

/**
 * A server on loopback for the length of a file, which keeps what it gets. A test sets `answer`, which takes a
 * request and gives `{ status, headers, json }`.
 */
export async function standIn(answer = () => ({}), create = createServer) {
  const server = create(async (req, res) => {
    const request = { path: req.url, headers: req.headers, body: await text(req) };
    it.received.push(request);
    const { status = 200, headers, json } = await it.answer(request);
    res.writeHead(status, { ...(json && { 'content-type': 'application/json' }), ...headers });
    res.end(json && JSON.stringify(json));
  });
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const it = {
    port,
    url: `http://127.0.0.1:${port}`,
    received: [],
    answer,
    start: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
  afterAll(it.stop);
  return it;
}
