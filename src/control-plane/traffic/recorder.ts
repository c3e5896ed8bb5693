import { randomUUID } from 'node:crypto';
import type { ExecutionResult } from 'graphql';
import type { Quote, Receipt } from '../../cost-limit/index.ts';
import type { Database } from '../../platform/database/database.ts';
import { databaseOutage } from '../../platform/database/outage.ts';
import type { Logger } from '../../platform/log.ts';
import { repeat } from '../../platform/repeat.ts';
import type { GatewayClient } from '../clients/payers.ts';
import { minuteOf, PERIOD_MS } from '../ledger/span.ts';
import { ClientMinutes } from './client-minutes.ts';
import { RequestRecorder } from './request-recorder.ts';
import { Sampler } from './sampler.ts';
import { outlineJsonOf } from './shape.ts';
import { insertSamples, replaceMinute, SAMPLES_A_DAY } from './store.ts';

const WRITE_EVERY_MS = 5000;
/** These bound what waits for the database. Past them, traffic goes unrecorded. */
const MAX_WAITING_MINUTES = 3;
const MAX_WAITING_CHARACTERS = 8_000_000;
const MAX_SAMPLE_CHARACTERS = 200_000;

interface RequestFacts {
  /** Or the label of an operation that has none. */
  readonly operationName?: string | undefined;
  readonly isUpload?: boolean | undefined;
}

/** Keeps a sample of requests to learn prices from, the newest requests to replay, and each client's peaks. */
export class TrafficRecorder {
  readonly #db: Database;
  readonly #log: Logger;
  readonly #writerId = randomUUID();
  readonly #requests: RequestRecorder;
  readonly #minutes = new Map<number, ClientMinutes>();
  readonly #stopWriting = repeat(WRITE_EVERY_MS, () => this.#write(minuteOf(Date.now())));
  #today = { day: 0, sampler: new Sampler(SAMPLES_A_DAY) };
  #samples: string[] = [];
  #characters = 0;
  #written = Promise.resolve();

  constructor(db: Database, log: Logger) {
    this.#db = db;
    this.#log = log;
    this.#requests = new RequestRecorder(db, this.#writerId);
  }

  record(
    receipt: Receipt<GatewayClient>,
    quote: Quote | undefined,
    result: ExecutionResult,
    { operationName = '', isUpload = false }: RequestFacts = {},
  ): void {
    const { client, cost, apiMs, concurrency } = receipt;
    // A request with no price, such as one for a page, still needs a point of the bucket.
    const requested = quote?.price.requested ?? 1;
    const [at, actual] = [Date.now(), cost.actualQueryCost];
    const points = Math.max(cost.charged, actual ?? 0);
    // `calibrate` matches a recorded request to a sample by this name.
    const name = operationName.slice(0, 100);
    this.#requests.add(receipt, quote, at, name);
    const minutes = this.#minutesAt(at);
    for (const payer of client.payers) minutes?.add(at, payer.id, payer.plan.name, requested, points);

    if (!quote || actual === null || !result.data || this.#characters > MAX_WAITING_CHARACTERS) return;
    const draw = Math.random();
    const choice = this.#samplerAt(at).choose(quote.price.plan, draw);
    if (!choice) return;
    // An upload takes as long as its client does to send it.
    const isTimed = concurrency > 0 && !isUpload && !result.errors?.length;
    const facts = JSON.stringify({
      draw,
      at: new Date(at),
      isPinned: choice === 'pinned',
      clientId: client.id,
      operationName: name,
      requested,
      actual,
      ms: isTimed ? apiMs : null,
      concurrency,
    });
    const outline = outlineJsonOf(quote.price.plan, result.data, quote.operation.writtenVariables);
    const json = `${facts.slice(0, -1)},"outline":${outline}}`;
    if (json.length > MAX_SAMPLE_CHARACTERS) return;
    this.#samples.push(json);
    this.#characters += json.length;
  }

  /** Writes all that has been recorded, with the minute under way. It never rejects. */
  flush(): Promise<void> {
    return this.#write(Number.POSITIVE_INFINITY);
  }

  async close(): Promise<void> {
    await this.#stopWriting();
    await this.flush();
  }

  #minutesAt(at: number): ClientMinutes | undefined {
    const minute = minuteOf(at);
    if (!this.#minutes.has(minute) && this.#minutes.size < MAX_WAITING_MINUTES)
      this.#minutes.set(minute, new ClientMinutes());
    return this.#minutes.get(minute);
  }

  #samplerAt(at: number): Sampler {
    const day = Math.floor(at / PERIOD_MS.day);
    if (day !== this.#today.day) this.#today = { day, sampler: new Sampler(SAMPLES_A_DAY) };
    return this.#today.sampler;
  }

  /** What an outage keeps from being written waits for the next time. The ledger logs the outage. */
  #write(minutesBefore: number): Promise<void> {
    this.#written = this.#written.then(async () => {
      const due = [...this.#minutes.keys()].filter((each) => each < minutesBefore);
      const isAllDue = due.length > 0 || minutesBefore > Date.now();
      await this.#requests.write(isAllDue ? 'all' : 'full', (write) => this.#isDone(write));
      for (const minute of due) {
        const hasEnded = minute < minuteOf(Date.now());
        const rows = this.#minutes.get(minute)?.rows() ?? [];
        if (!(await this.#isDone(replaceMinute(this.#db, this.#writerId, minute, rows)))) return;
        if (hasEnded) this.#minutes.delete(minute);
      }
      const { length } = this.#samples;
      if (length === 0 || !(await this.#isDone(insertSamples(this.#db, this.#samples)))) return;
      for (const json of this.#samples.splice(0, length)) this.#characters -= json.length;
    });
    return this.#written;
  }

  /** A write that the database rejects would be rejected again, so it counts as done. */
  async #isDone(write: Promise<void>): Promise<boolean> {
    try {
      await write;
    } catch (error) {
      if (databaseOutage(error)) return false;
      this.#log.warn({ err: error }, 'Cannot write the recorded traffic');
    }
    return true;
  }
}
