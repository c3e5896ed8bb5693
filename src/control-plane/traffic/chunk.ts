import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { constants, deflate, inflate } from 'node:zlib';
import { z } from 'zod';
import type { Payers } from '../../cost-limit/index.ts';

/** In place of a price or a charge that a refused request never came to have. */
export const UNKNOWN = -1;

const limit = z.number().nullish();
const recordedPlan = z.object({
  name: z.string(),
  capacity: z.number(),
  refillPerSecond: z.number(),
  maxQueryCost: z.number(),
  dailyQuota: limit,
  monthlyQuota: limit,
  maxDebt: limit,
  maxInFlight: z.number().optional(),
  exempt: z.boolean().optional(),
});
const PLAN_KEYS = recordedPlan.keyof().options;

/** The terms that can refuse a request. */
export type RecordedPlan = z.output<typeof recordedPlan>;

/** A chain of payers, as one instance saw it. Requests in flight are counted on each instance. */
export interface Sender {
  readonly instance: string;
  readonly payers: Payers<RecordedPlan>;
}

/** What one request asked of its payers' budgets. */
export interface RecordedRequest {
  readonly sender: Sender;
  /** Its name or label. Empty if that is not known, and null if its price is not that of an operation. */
  readonly operation: string | null;
  /** When it arrived, in milliseconds since 1970. */
  readonly at: number;
  /** How long it held its reservation. */
  readonly ms: number;
  /** What it reserves. */
  readonly price: number;
  /** What the bucket keeps, and what the quotas count, if it is admitted. */
  readonly charged: number;
  readonly billed: number;
}

const column = z.array(z.number());
const payer = z.tuple([z.string(), z.int()]);
const chunkJson = z.object({
  instance: z.string(),
  plans: z.array(recordedPlan),
  senders: z.array(z.tuple([payer], payer)),
  operations: z.array(z.string().nullable()),
  columns: z.object({
    sender: column,
    operation: column,
    sinceLast: column,
    ms: column,
    price: column,
    charged: column,
    billed: column,
  }),
});

/** Some seconds of requests, in columns, so that recording one allocates no object. */
export class Chunk {
  readonly id = randomUUID();
  /** The first arrival, and the last. */
  from = Number.POSITIVE_INFINITY;
  to = 0;
  readonly #senders: Sender['payers'][] = [];
  /** By the id of the last payer, which seldom has more than one chain. */
  readonly #lastSenders = new Map<string, number>();
  readonly #operations = new Map<string | null, number>();
  readonly #columns: z.output<typeof chunkJson>['columns'] = {
    sender: [],
    operation: [],
    sinceLast: [],
    ms: [],
    price: [],
    charged: [],
    billed: [],
  };
  #lastAt = 0;

  get length(): number {
    return this.#columns.sender.length;
  }

  add(
    payers: Sender['payers'],
    operation: string | null,
    at: number,
    ms: number,
    price: number,
    charged: number,
    billed: number,
  ): void {
    const columns = this.#columns;
    columns.sender.push(this.#placeOf(payers));
    columns.operation.push(placeIn(this.#operations, operation));
    columns.sinceLast.push(at - this.#lastAt);
    columns.ms.push(ms);
    columns.price.push(price);
    columns.charged.push(charged);
    columns.billed.push(billed);
    this.#lastAt = at;
    this.from = Math.min(this.from, at);
    this.to = Math.max(this.to, at);
  }

  json(instance: string): string {
    const places = new Map<RecordedPlan, number>();
    const senders = this.#senders.map((payers) => payers.map(({ id, plan }) => [id, placeIn(places, plan)]));
    // An application's own plan may have other properties.
    const plans = [...places.keys()].map((plan) => recordedPlan.parse(plan));
    const operations = [...this.#operations.keys()];
    return JSON.stringify({ instance, plans, senders, operations, columns: this.#columns });
  }

  #placeOf(payers: Sender['payers']): number {
    const { id } = payers.at(-1) ?? payers[0];
    const last = this.#lastSenders.get(id);
    if (last !== undefined && areSame(payers, this.#senders[last])) return last;
    this.#lastSenders.set(id, this.#senders.length);
    return this.#senders.push(payers) - 1;
  }
}

function placeIn<Key>(places: Map<Key, number>, key: Key): number {
  return places.get(key) ?? places.set(key, places.size).size - 1;
}

function areSame(payers: Sender['payers'], others: Sender['payers'] | undefined): boolean {
  if (payers.length !== others?.length) return false;
  for (let place = 0; place < payers.length; place++) {
    const [one, other] = [payers[place], others[place]];
    if (one?.id !== other?.id) return false;
    if (one?.plan === other?.plan) continue;
    for (const key of PLAN_KEYS) if (one?.plan[key] !== other?.plan[key]) return false;
  }
  return true;
}

/** It runs on another thread. */
export function compressed(json: string): Promise<Buffer> {
  return promisify(deflate)(json, { level: constants.Z_BEST_SPEED });
}

/** `known` is shared by the chunks of one reading, so that equal senders are one object. */
export async function requestsIn(data: Buffer, known: Map<string, Sender>): Promise<RecordedRequest[]> {
  const json = (await promisify(inflate)(data)).toString();
  const { instance, plans, operations, columns, ...chunk } = chunkJson.parse(JSON.parse(json));
  const planKeys = plans.map((plan) => JSON.stringify(plan));
  const payerOf = ([id, plan]: [string, number]) => ({ id, plan: itemAt(plans, plan) });
  const senders = chunk.senders.map(([first, ...others]) => {
    const key = `${instance}\0${[first, ...others].map(([id, plan]) => `${id}\0${planKeys[plan]}`)}`;
    const sender = known.get(key) ?? { instance, payers: [payerOf(first), ...others.map(payerOf)] };
    known.set(key, sender);
    return sender;
  });
  let at = 0;
  return columns.sender.map((sender, row) => {
    at += itemAt(columns.sinceLast, row);
    return {
      sender: itemAt(senders, sender),
      operation: itemAt(operations, itemAt(columns.operation, row)),
      at,
      ms: itemAt(columns.ms, row),
      price: itemAt(columns.price, row),
      charged: itemAt(columns.charged, row),
      billed: itemAt(columns.billed, row),
    };
  });
}

function itemAt<Item>(items: readonly Item[], place: number): Item {
  const item = items[place];
  if (item === undefined) throw new Error('A chunk of the recorded requests is damaged.');
  return item;
}
