import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions } from 'node:tls';
import type { Cluster, Redis } from 'ioredis';
import { InputError } from '../errors.ts';
import { redisGroupAt } from './location.ts';

const CONNECT_TIMEOUT_MS = 2000;
const SOCKET_TIMEOUT_MS = 3000;

/** Redis's replies to a SELECT that it will never allow. */
const DATABASE_REFUSED = /DB index|SELECT is not allowed|^NOPERM.*'select'/;

const retryStrategy = (attempt: number) => Math.min(attempt * 100, 1000);

// Commands are never queued or resent. A charge could otherwise be applied twice, or long after its request.
const AT_MOST_ONCE = { autoResendUnfulfilledCommands: false, maxRetriesPerRequest: 0 };
const NOT_YET_CONNECTED = { lazyConnect: true, enableOfflineQueue: false };

const CONNECTION = {
  ...AT_MOST_ONCE,
  connectTimeout: CONNECT_TIMEOUT_MS,
  // After a failover, the old master refuses writes. Reconnecting finds the new one. Before Redis 7, a script's
  // error has other text in front.
  reconnectOnError: (error: Error) => error.message.includes('READONLY'),
};

export interface ConnectOptions {
  /** How long the caller waits for a reply. The connection is kept for longer than that. */
  readonly timeoutSeconds?: number;
  /** Used if the URL asks for TLS. */
  readonly tls?: ConnectionOptions;
  /** Called once, if a Redis that was down at first turns out to refuse the URL's database. */
  readonly onDatabaseRefused?: (error: Error) => void;
}

export interface RedisConnection {
  readonly client: Redis | Cluster;
  /** The reason why the client is disconnected. A failed command does not report it. */
  readonly connectionError: Error | undefined;
}

/**
 * Resolves when Redis is connected, or the first attempt has failed or timed out. The client keeps retrying.
 * Rejects if Redis has no such database as the URL names.
 */
export async function connectRedis(url: string, options: ConnectOptions = {}): Promise<RedisConnection> {
  const client = await clientFor(url, options);
  const connection: { client: typeof client; connectionError: Error | undefined } = {
    client,
    connectionError: undefined,
  };
  let refusal: Error | undefined;
  let onRefused: ConnectOptions['onDatabaseRefused'];
  client.on('error', (error: Error) => {
    connection.connectionError = error;
    if (!DATABASE_REFUSED.test(error.message)) return;
    // ioredis would carry on in database 0, which may belong to something else.
    client.disconnect(true);
    if (!refusal) onRefused?.(error);
    refusal = error;
  });
  client.on('ready', () => {
    connection.connectionError = undefined;
  });
  await Promise.race([
    client.connect().catch(() => {}),
    sleep(CONNECT_TIMEOUT_MS, undefined, { ref: false }),
  ]);
  if (refusal) {
    client.disconnect();
    throw new InputError(`Redis refuses the database in REDIS_URL: ${refusal.message}`);
  }
  onRefused = options.onDatabaseRefused;
  return connection;
}

async function clientFor(
  url: string,
  { tls = {}, timeoutSeconds = 0 }: ConnectOptions,
): Promise<Redis | Cluster> {
  const group = redisGroupAt(url);
  const ioredis = await import('ioredis');
  // The socket's timeout replaces a connection that died without closing.
  const connection = { ...CONNECTION, socketTimeout: Math.max(SOCKET_TIMEOUT_MS, 2000 * timeoutSeconds) };
  const single = { ...connection, ...NOT_YET_CONNECTED, retryStrategy };
  if (!group) {
    const client = new ioredis.Redis(url, single);
    if (client.options.tls) nameServer(client, tls);
    return client;
  }

  const { nodes, sentinel } = group;
  const access = { ...group.access, tls: group.access.tls && tls };
  if (sentinel) {
    return new ioredis.Redis({
      ...single,
      ...access,
      ...sentinel,
      sentinels: nodes,
      sentinelTLS: access.tls,
      enableTLSForSentinelMode: access.tls !== undefined,
      sentinelRetryStrategy: retryStrategy,
      sentinelCommandTimeout: CONNECT_TIMEOUT_MS,
      failoverDetector: true,
    });
  }
  const cluster = new ioredis.Cluster(nodes, {
    ...NOT_YET_CONNECTED,
    // By default ioredis connects to a name's address, which the certificate does not list.
    ...(access.tls && { dnsLookup: (host, done) => done(null, host) }),
    redisOptions: { ...connection, ...access },
    clusterRetryStrategy: retryStrategy,
    // With a delay, ioredis would resend a command whose connection closed. With no delay, it does not look
    // for a new master by itself, so the slots are refreshed every second.
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    slotsRefreshInterval: 1000,
  });
  if (access.tls) cluster.on('+node', (node: Redis) => nameServer(node, tls));
  return cluster;
}

/** Node sends no server name (SNI) unless it is given one, and hosted Redis services route by it. */
function nameServer({ options }: Redis, tls: ConnectionOptions): void {
  const { host } = options;
  const profile = typeof options.tls === 'object' ? options.tls : {};
  options.tls = { ...profile, ...tls, servername: host && !isIP(host) ? host : undefined };
}

/** Scans every master, a little at a time. A key may be listed twice. */
export async function findKeys(cluster: Cluster, pattern: string): Promise<string[]> {
  // The list of nodes is empty or stale until then, and a key that is missed would pass for one that is not there.
  if (cluster.status !== 'ready') throw new Error('The Cluster is not connected.');
  const keys: string[] = [];
  for (const node of cluster.nodes('master'))
    for await (const found of node.scanStream({ match: pattern, count: 1000 })) keys.push(...found);
  return keys;
}
