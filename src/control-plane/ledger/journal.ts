import { randomUUID } from 'node:crypto';
import { type ChargeJournal, hashTagOf } from '../../cost-limit/index.ts';
import { type RunScript, redisScript } from '../../utils/redis-script.ts';
import type { PointsByPayer, Writer } from './tables.ts';

/** A hash's field for the last batch that was subtracted from it. No payer has an empty id. */
const BATCH_FIELD = '';
/** How long a dead instance's charges wait for another instance to start. */
const KEPT_SECONDS = 7 * 86_400;
const SCRIPTS_AT_ONCE = 100;

// A hash that owes nothing is kept until the next batch, since its number is the proof that this one was subtracted.
const subtract = redisScript(`
local key, batch, isSettling = KEYS[1], tonumber(ARGV[1]), false
if tonumber(redis.call('HGET', key, '${BATCH_FIELD}') or 0) >= batch then return end
redis.call('HDEL', key, '${BATCH_FIELD}')
for _, entry in ipairs(cjson.decode(ARGV[2])) do
  local payer, points = entry[1], entry[2]
  local left = (redis.call('HGET', key, payer) or 0) - points
  if left > 0 then redis.call('HSET', key, payer, string.format('%d', left)) else redis.call('HDEL', key, payer) end
  isSettling = isSettling or points > 0
end
if isSettling then redis.call('HSET', key, '${BATCH_FIELD}', batch) end
redis.call('EXPIRE', key, ${KEPT_SECONDS})
`);

const readHash = redisScript(`return redis.call('HGETALL', KEYS[1])`);

export interface JournalStore {
  readonly runScript: RunScript;
  /** On a Cluster, where a script can reach only one client's keys, a journal has a hash for each client. */
  readonly cluster?: { findKeys(pattern: string): Promise<string[]> } | undefined;
}

/**
 * The points that one instance has charged in Redis and not yet written to the ledger. The script that makes a charge
 * adds it here, so no crash can come between the two. A journal is read only if its instance dies.
 */
export class Journal implements ChargeJournal {
  readonly writerId = randomUUID();
  readonly keptSeconds = KEPT_SECONDS;
  readonly #store: JournalStore;

  constructor(store: JournalStore) {
    this.#store = store;
  }

  keyFor(payerId: string): string {
    return keyOf(this.writerId, this.#store.cluster && hashTagOf(payerId));
  }

  /** Takes off what the ledger now holds. Doing it twice for one batch changes nothing. */
  async subtract({ lastBatch, settled }: Pick<Writer, 'lastBatch' | 'settled'>): Promise<void> {
    const { runScript, cluster } = this.#store;
    const send = (payerId: string, entries: PointsByPayer) =>
      runScript(subtract, [this.keyFor(payerId)], [lastBatch, JSON.stringify(entries)]);
    if (!cluster) return void (settled.length > 0 && (await send('', settled)));
    for (let start = 0; start < settled.length; start += SCRIPTS_AT_ONCE)
      await Promise.all(
        settled.slice(start, start + SCRIPTS_AT_ONCE).map((entry) => send(entry[0], [entry])),
      );
  }

  /** What another instance has charged that the ledger lacks. */
  async unwrittenBy({ id, lastBatch, settled }: Writer): Promise<PointsByPayer> {
    const { runScript, cluster } = this.#store;
    const written = new Map(settled);
    const unwritten: [string, number][] = [];
    for (const key of new Set((await cluster?.findKeys(keyOf(id, '{*}'))) ?? [keyOf(id)])) {
      const hash = hashIn(await runScript(readHash, [key], []));
      const isSubtracted = (hash.get(BATCH_FIELD) ?? 0) >= lastBatch;
      hash.delete(BATCH_FIELD);
      for (const [payerId, points] of hash)
        unwritten.push([payerId, isSubtracted ? points : points - (written.get(payerId) ?? 0)]);
    }
    return unwritten.filter(([, points]) => points > 0);
  }
}

function keyOf(writerId: string, hashTag?: string): string {
  return hashTag ? `cs:${hashTag}:journal:${writerId}` : `cs:journal:${writerId}`;
}

function hashIn(reply: unknown): Map<string, number> {
  const items: unknown[] = Array.isArray(reply) ? reply : [];
  return new Map(items.flatMap((item, at) => (at % 2 === 0 ? [[String(item), Number(items[at + 1])]] : [])));
}
