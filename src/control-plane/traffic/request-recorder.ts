import { MINIMUM_CHARGE, type Quote, type Receipt, type RefusalSummary } from '../../cost-limit/index.ts';
import type { Database } from '../../platform/database/database.ts';
import type { GatewayClient } from '../clients/payers.ts';
import { PERIOD_MS } from '../ledger/span.ts';
import { Chunk, UNKNOWN } from './chunk.ts';
import { TIER_REQUESTS, tierOf, trimChunks, writeChunk } from './chunk-store.ts';

/** A chunk with fewer is added to and written again, for up to an hour, so that light traffic makes few rows. */
const MIN_CHUNK_REQUESTS = 500;
/** Writing or reading one holds the event loop for a few milliseconds. */
const MAX_CHUNK_REQUESTS = 5000;
/** Past this many that wait for the database, requests go unrecorded. */
const MAX_WAITING_CHUNKS = 60;
const TRIM_AFTER = TIER_REQUESTS / 20;
const PLAN_BUDGETS = ['points', 'daily', 'monthly', 'in-flight'];

/** Keeps what each request asked of its payers' budgets, so that it can be replayed on other terms. */
export class RequestRecorder {
  readonly #db: Database;
  readonly #instance: string;
  /** By tier. */
  readonly #open: (Chunk | undefined)[] = [];
  /** The chunks with requests that are not yet written, and their tiers. */
  readonly #waiting = new Map<Chunk, number>();
  #untrimmed = 0;

  constructor(db: Database, instance: string) {
    this.#db = db;
    this.#instance = instance;
  }

  add(receipt: Receipt<GatewayClient>, quote: Quote | undefined, now: number, name: string): void {
    const { client, cost, refusal, due, apiMs } = receipt;
    const { payers } = client;
    const chunk = this.#chunkFor(tierOf(payers[0].id));
    if (!chunk) return;
    const ms = Math.floor(apiMs);
    const at = now - ms - (cost.queuedMs ?? 0);
    const price = quote?.price.requested;

    if (quote?.price.refusal || (refusal && !dependsOnPlan(refusal))) {
      // It pays the same on any plan.
      const isRejected = quote?.price.refusal || refusal?.kind === 'rejected';
      const paid = Math.max(cost.charged, isRejected ? MINIMUM_CHARGE : 0);
      chunk.add(payers, null, at, 0, paid, paid, cost.billed ?? paid);
    } else if (refusal?.enforced) {
      const isOperation = quote || name || refusal.budget === 'in-flight';
      chunk.add(payers, isOperation ? name : null, at, 0, price ?? UNKNOWN, UNKNOWN, UNKNOWN);
    } else if (price === undefined) {
      chunk.add(payers, null, at, 0, MINIMUM_CHARGE, due.charged, due.billed);
    } else {
      // What takes no turn, such as an estimate or a subscription's event, reserves no more than it is charged.
      const reserved = apiMs > 0 ? price : Math.min(price, due.charged);
      chunk.add(payers, name, at, ms, reserved, due.charged, due.billed);
    }
  }

  /**
   * A statement costs as much as recording a thousand requests, so `full` leaves the smaller chunks for later.
   * It stops at the first write that `isDone` says must be tried again.
   */
  async write(which: 'all' | 'full', isDone: (write: Promise<void>) => Promise<boolean>): Promise<void> {
    for (const [chunk, tier] of [...this.#waiting]) {
      const { length } = chunk;
      if (which === 'full' && length < MAX_CHUNK_REQUESTS) continue;
      if (length >= MIN_CHUNK_REQUESTS && this.#open[tier] === chunk) this.#open[tier] = undefined;
      if (!(await isDone(this.#write(chunk, tier)))) return;
      if (chunk.length === length) this.#waiting.delete(chunk);
    }
  }

  async #write(chunk: Chunk, tier: number): Promise<void> {
    const weight = await writeChunk(this.#db, this.#instance, tier, chunk);
    this.#untrimmed += weight;
    if (this.#untrimmed < TRIM_AFTER) return;
    await trimChunks(this.#db);
    this.#untrimmed = 0;
  }

  #chunkFor(tier: number): Chunk | undefined {
    let chunk = this.#open[tier];
    if (!chunk || chunk.length >= MAX_CHUNK_REQUESTS || chunk.to - chunk.from > PERIOD_MS.hour) {
      if (this.#waiting.size >= MAX_WAITING_CHUNKS) return undefined;
      chunk = this.#open[tier] = new Chunk();
    }
    this.#waiting.set(chunk, tier);
    return chunk;
  }
}

/** A field limit has the same codes, and names its field as the budget. */
function dependsOnPlan({ code, budget }: RefusalSummary): boolean {
  return budget === undefined ? code === 'MAX_COST_EXCEEDED' : PLAN_BUDGETS.includes(budget);
}
