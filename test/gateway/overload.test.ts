import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { appForTest, ROOMY_POLICY } from '../support/app.ts';
import { clientOf, times } from '../support/client.ts';
import { lockTable } from '../support/locks.ts';
import { startPostgres } from '../support/postgres.ts';
import { programs } from '../support/programs.ts';

const FEED = '{ publicPosts { nodes { id } } }';

function expectUnavailable({ status, code, headers, cost }, charged = 0) {
  expect([status, code, headers.get('retry-after'), cost.charged]).toEqual([
    503,
    'SERVICE_UNAVAILABLE',
    '1',
    charged,
  ]);
}

test('a saturated event loop turns requests away, until it catches up', async () => {
  const app = await appForTest({ policy: { overload: { maxEventLoopLagMs: 20 } } });
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
  const stalling = setInterval(stall, 1);
  onTestFinished(() => clearInterval(stalling));
  await vi.waitFor(async () => expectUnavailable(await app.anonymous.query(FEED)), 20_000);
  clearInterval(stalling);
  await vi.waitFor(async () => expect((await app.anonymous.query(FEED)).status).toBe(200), 20_000);
});

test.for([
  ['headers', 'POST /graphql HTTP/1.1\r\nHost: a\r\n'],
  [
    'a body',
    'POST /graphql HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{',
  ],
])('a client that never finishes %s is cut off', async ([, sent]) => {
  const app = await appForTest({ policy: { timeouts: { headerSeconds: 0.1, bodySeconds: 0.1 } } });
  const socket = connect(new URL(app.url).port, '127.0.0.1').setEncoding('utf8');
  socket.write(sent);
  expect((await once(socket, 'data'))[0]).toMatch(/^HTTP\/1.1 408/);
  socket.destroy();
});

test("a connection is kept longer than a load balancer's", async () => {
  const { headers } = await (await appForTest()).anonymous.query(FEED);
  expect(headers.get('keep-alive')).toBe('timeout=75');
});

describe.skipIf(!programs.postgres)('PostgreSQL', () => {
  test('that is stopped gives 503 and not ready, and then recovers with the usage of the outage', async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const app = await appForTest({ env: { DATABASE_URL: postgres.url } });
    const [member, ready] = [await app.member(), clientOf(`${app.url}/health/ready`)];
    await postgres.stop();

    expectUnavailable(await app.anonymous.query(FEED));
    expectUnavailable(await member.query(FEED));
    expect(await ready.get({})).toMatchObject({ status: 503, body: { database: 'down' } });
    expect((await fetch(`${app.url}/health/live`)).status).toBe(200);
    await app.controlPlane.ledger.flush();

    await postgres.start();
    await vi.waitFor(async () => expect((await ready.get({})).status).toBe(200), 20_000);
    expect((await member.query(FEED)).data).toEqual({ publicPosts: { nodes: [] } });
    expect(await app.usageOf('anonymous', 'requests')).toEqual({ requests: 2 });
  });

  test('cancels a statement that takes too long, and does not refund it', async () => {
    const app = await appForTest({ policy: { timeouts: { statementSeconds: 0.5 } } });
    const lock = await lockTable(app.variables.DATABASE_URL, 'posts');
    expectUnavailable(await app.anonymous.query(FEED), 21);
    await lock.release();
    expect((await app.anonymous.query(FEED)).status).toBe(200);
  });

  test('with every connection busy turns away those that wait, and serves the rest', async () => {
    const overload = { databaseConnections: 1, databaseWaitSeconds: 0.3 };
    const app = await appForTest({
      policy: { ...ROOMY_POLICY, overload, timeouts: { statementSeconds: 30 } },
      // A periodic job could take the one connection.
      hasWorker: false,
    });
    const lock = await lockTable(app.variables.DATABASE_URL, 'posts');
    const requests = times(12, () => app.anonymous.query(FEED));
    expectUnavailable(await Promise.race(requests));
    await lock.release();
    expect((await Promise.all(requests)).map(({ status }) => status)).toContain(200);
  });
});
