import { SLACK } from './bucket.ts';
import { redisScript, type ScriptRunner } from './redis-script.ts';
import type { Bucket, BudgetStore, Reservation } from './store.ts';

// The arithmetic of bucket.ts, in the same order, so that the two stores agree to the last bit.
const changeBucket = redisScript(`
local capacity, rate, change = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local mustFit = ARGV[4] == 'reserve'
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local points, refillsFrom = capacity, now
local stored = redis.call('GET', KEYS[1])
if stored then
  local storedPoints, storedFrom = string.match(stored, '(%S+) (%S+)')
  points = math.min(capacity, storedPoints + math.max(0, now - storedFrom) * rate / 1000)
  refillsFrom = math.max(now, tonumber(storedFrom))
end

local granted = not mustFit or points + ${SLACK} >= -change
if granted then
  points = math.min(capacity, points + change)
  local fullAt = refillsFrom
  if points + ${SLACK} < capacity then
    fullAt = refillsFrom + math.ceil((capacity - points - ${SLACK} / 2) * 1000 / rate)
  end
  if fullAt > now then
    local expiry = string.format('%.0f', math.min(fullAt, 2 ^ 53))
    redis.call('SET', KEYS[1], string.format('%.17g %.0f', points, refillsFrom), 'PXAT', expiry)
  else
    redis.call('DEL', KEYS[1])
  end
end

-- A Lua number would reach the client without its fraction.
return { granted and 1 or 0, string.format('%.17g', points), now, refillsFrom }
`);

export interface RedisStoreOptions {
  readonly keyPrefix?: string;
}

/**
 * Budgets shared by every process on one Redis. Give the client `autoResendUnfulfilledCommands: false`:
 * by default ioredis sends a charge again when the connection drops before the reply.
 */
export function redisStore(redis: ScriptRunner, { keyPrefix = 'cs:' }: RedisStoreOptions = {}): BudgetStore {
  // The braces keep all of a client's keys in one Cluster slot.
  const run = ({ id, capacity, refillPerSecond }: Bucket, change: number, kind: 'reserve' | 'refund') =>
    changeBucket(redis, [`${keyPrefix}{${id}}:bucket`], [capacity, refillPerSecond, change, kind]);

  return {
    async reserve(bucket, points) {
      return reservationFrom(await run(bucket, -points, 'reserve'));
    },
    async refund(bucket, points) {
      await run(bucket, points, 'refund');
    },
  };
}

function reservationFrom(reply: unknown): Reservation {
  const [granted, points, now, refillsFrom] = Array.isArray(reply) ? reply.map(Number) : [];
  if (points === undefined || now === undefined || refillsFrom === undefined) {
    throw new Error(`Unexpected reply from the bucket script: ${JSON.stringify(reply)}`);
  }
  return { granted: granted === 1, level: { points, now, refillsFrom } };
}
