import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'drizzle-orm';
import { type Routes, sendJson } from './http/exchange.ts';
import type { Stores } from './stores.ts';

const PROBE_TIMEOUT_MS = 900;

export function healthRoutes({ db, redis }: Stores): Routes {
  const probeDatabase = probe(() => db.execute(sql`select 1`));
  const probeRedis = redis && probe(() => redis.ping());
  return {
    '/health/live': ({ res }) => sendJson(res, 200, { status: 'live' }),
    async '/health/ready'({ res }) {
      const [database, redisState] = await Promise.all([probeDatabase(), probeRedis?.() ?? 'not configured']);
      const isReady = database === 'up' && redisState !== 'down';
      sendJson(res, isReady ? 200 : 503, {
        status: isReady ? 'ready' : 'not ready',
        database,
        redis: redisState,
      });
    },
  };
}

/** These routes are not metered, so requests that arrive together share one question to the store. */
function probe(ask: () => Promise<unknown>): () => Promise<'up' | 'down'> {
  let answer: Promise<'up' | 'down'> | undefined;
  return () => {
    answer ??= ask()
      .then(
        () => 'up' as const,
        () => 'down' as const,
      )
      .finally(() => {
        answer = undefined;
      });
    return Promise.race([answer, sleep(PROBE_TIMEOUT_MS, 'down' as const, { ref: false })]);
  };
}
