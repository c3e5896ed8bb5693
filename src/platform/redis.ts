import type { Redis } from 'ioredis';
import type { Logger } from './log.ts';

const CONNECT_TIMEOUT_MS = 2000;
const COMMAND_TIMEOUT_MS = 2000;

/** Resolves once Redis is connected or has been given up on. It keeps reconnecting either way. */
export async function connectRedis(url: string, log: Logger): Promise<Redis> {
  const ioredis = await import('ioredis');
  const redis = new ioredis.Redis(url, {
    lazyConnect: true,
    connectTimeout: CONNECT_TIMEOUT_MS,
    commandTimeout: COMMAND_TIMEOUT_MS,
    // A charge that is queued or sent again could land twice, or long after its request was answered.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    retryStrategy: (attempt) => Math.min(attempt * 100, 1000),
  });

  let isUp = true;
  redis.on('error', (error) => {
    if (isUp) log.error({ err: error }, 'Redis is unreachable');
    isUp = false;
  });
  redis.on('ready', () => {
    if (!isUp) log.info('Redis is back');
    isUp = true;
  });

  // The error listener has logged the failure.
  await redis.connect().catch(() => {});
  return redis;
}
