import { setImmediate as nextTurn } from 'node:timers/promises';
import { type BudgetStore, CircuitBreaker, memoryStore, redisStore } from '../cost-limit/index.ts';
import type { DatabaseConnection } from '../platform/database/database.ts';
import { openDatabase } from '../platform/database/open.ts';
import { createBoss } from '../platform/jobs/boss.ts';
import { Jobs } from '../platform/jobs/queue.ts';
import type { Logger } from '../platform/log.ts';
import { connectRedis, findKeys } from '../platform/redis/connect.ts';
import { redisWire } from '../platform/redis/wire.ts';
import { Signals } from '../platform/signals.ts';
import type { RunScript } from '../utils/redis-script.ts';
import type { Environment } from './environment.ts';
import { Journal } from './ledger/journal.ts';
import type { Policy } from './policy/policy.ts';

/** Takes nothing, but writes: a full Redis, or a replica, still answers PING. */
const PROBE = {
  allowances: [{ id: 'probe', capacity: 1, refillPerSecond: 1, dailyQuota: 1 }],
  points: 0,
  windows: [],
} as const;

/** Where an instance keeps what it shares with the others. */
export interface Stores extends DatabaseConnection {
  readonly redis: SharedRedis | undefined;
  readonly budgets: BudgetStore;
  readonly jobs: Jobs;
  readonly signals: Signals;
}

/** Every use of Redis goes through one breaker, so an outage is noticed, waited for and logged once. */
export interface SharedRedis {
  readonly breaker: CircuitBreaker;
  readonly runScript: RunScript;
  readonly journal: Journal;
  readonly outages: number;
  isUp(): Promise<boolean>;
}

export async function openStores(environment: Environment, policy: Policy, log: Logger): Promise<Stores> {
  const database = await openDatabase(environment, {
    connections: policy.overload.databaseConnections,
    waitSeconds: policy.overload.databaseWaitSeconds,
    statementSeconds: policy.timeouts.statementSeconds,
  });
  const jobs = new Jobs(createBoss(database));
  if (!environment.redisUrl)
    return { ...database, jobs, signals: new Signals(), redis: undefined, budgets: memoryStore() };

  const redis = await openRedis(environment.redisUrl, policy, log).catch(async (error: unknown) => {
    await database.close();
    throw error;
  });
  const wire = await redisWire(environment.redisUrl, redis.runScript, log).catch(async (error: unknown) => {
    await redis.close();
    await database.close();
    throw error;
  });
  return {
    ...database,
    jobs,
    signals: new Signals(wire),
    redis,
    budgets: redis.budgets,
    async close() {
      wire.close();
      await redis.close();
      await database.close();
    },
  };
}

async function openRedis(url: string, { onStoreFailure, timeouts }: Policy, log: Logger) {
  const connection = await connectRedis(url, {
    timeoutSeconds: timeouts.redisSeconds,
    onDatabaseRefused: (error) => log.error({ err: error }, 'Redis refuses the database in REDIS_URL'),
  });
  const { client } = connection;
  const probe = () => budgets.reserve(PROBE);
  const breaker = new CircuitBreaker({
    timeoutSeconds: timeouts.redisSeconds,
    onDown(error) {
      redis.outages++;
      log.error({ err: connection.connectionError ?? error, onStoreFailure }, 'Redis is down');
    },
    onUp: () => log.info('Redis is back'),
  });
  const runScript: RunScript = (script, keys, args) =>
    breaker.run({ call: () => script(client, keys, args), probe });
  const cluster =
    'nodes' in client ? { findKeys: (pattern: string) => findKeys(client, pattern) } : undefined;
  const journal = new Journal({ runScript, cluster });
  const budgets = redisStore(client, { journal });

  const redis = {
    budgets,
    journal,
    breaker,
    runScript,
    outages: 0,
    isUp: () =>
      breaker.run({ call: probe, probe }).then(
        () => true,
        () => false,
      ),
    async close() {
      breaker.retire();
      // QUIT goes behind the last refunds, which leave at the end of this turn.
      await nextTurn();
      if (!breaker.isDown) await breaker.run({ call: () => client.quit(), probe }).catch(() => {});
      client.disconnect();
    },
  };
  await redis.isUp();
  return redis;
}
