import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, Redis } from 'ioredis';
import { redisGroupAt } from './location.ts';

const CONNECT_TIMEOUT_MS = 2000;

const retryStrategy = (attempt: number) => Math.min(attempt * 100, 1000);

// A charge that is queued or sent again could land twice, or long after its request was answered.
const AT_MOST_ONCE = { autoResendUnfulfilledCommands: false, maxRetriesPerRequest: 0 };
const NOT_YET_CONNECTED = { lazyConnect: true, enableOfflineQueue: false };

const CONNECTION = {
  ...AT_MOST_ONCE,
  connectTimeout: CONNECT_TIMEOUT_MS,
  // Requests give up on a silent server far sooner. This replaces a connection that has died unannounced.
  socketTimeout: 3000,
  // A master that has become a replica refuses writes, and reconnecting finds its successor.
  reconnectOnError: (error: Error) => error.message.startsWith('READONLY'),
};

export interface RedisConnection {
  readonly client: Redis | Cluster;
  /** Why the client is not connected. Its commands say only that it is not. */
  readonly connectionError: Error | undefined;
}

/** Resolves once Redis is connected or has been given up on. It keeps reconnecting either way. */
export async function connectRedis(url: string): Promise<RedisConnection> {
  const client = await clientFor(url);
  const connection: { client: typeof client; connectionError: Error | undefined } = {
    client,
    connectionError: undefined,
  };
  client.on('error', (error) => {
    connection.connectionError = error;
  });
  client.on('ready', () => {
    connection.connectionError = undefined;
  });
  await Promise.race([
    client.connect().catch(() => {}),
    sleep(CONNECT_TIMEOUT_MS, undefined, { ref: false }),
  ]);
  return connection;
}

async function clientFor(url: string): Promise<Redis | Cluster> {
  const group = redisGroupAt(url);
  const ioredis = await import('ioredis');
  const single = { ...CONNECTION, ...NOT_YET_CONNECTED, retryStrategy };
  if (!group) return new ioredis.Redis(url, single);

  const { nodes, access, sentinel } = group;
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
  return new ioredis.Cluster(nodes, {
    ...NOT_YET_CONNECTED,
    redisOptions: { ...CONNECTION, ...access },
    clusterRetryStrategy: retryStrategy,
    // With a delay, ioredis sends a command again when its connection closes. Without, it must be told to look for a new master.
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    slotsRefreshInterval: 1000,
  });
}
