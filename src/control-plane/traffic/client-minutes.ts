import { minuteOf } from '../ledger/span.ts';

/** The id of the row that stands for a plan's quieter clients. */
export const OTHER_CLIENTS = '(others)';

const STEPS = [1, 1.5, 2, 3, 5, 7, 10];

/** What one client asked for in one minute. */
export interface ClientMinute {
  /** Its start, in milliseconds since 1970. */
  readonly minute: number;
  readonly clientId: string;
  readonly plan: string;
  readonly requests: number;
  /** The actual cost of the requests that ran. */
  readonly points: number;
  /** The most of those points in one second. */
  readonly peakSecond: number;
  /** The highest requested cost. */
  readonly largest: number;
  /** The number of requests by requested cost, which is rounded up to a round number. */
  readonly byPrice: Readonly<Record<number, number>>;
}

interface Counts {
  readonly minute: number;
  readonly clientId: string;
  readonly plan: string;
  requests: number;
  largest: number;
  readonly bySecond: Map<number, number>;
  readonly byPrice: Map<number, number>;
}

export interface PricedRequest {
  readonly at: number;
  readonly clientId: string;
  readonly plan: string;
  readonly requested: number;
  readonly points: number;
}

/** Adds up requests for each client and minute, in any order. */
export class ClientMinutes {
  /** Requests that would have needed a row too many. */
  dropped = 0;
  readonly #maxRows: number;
  readonly #byMinute = new Map<number, Map<string, Counts>>();
  #rows = 0;

  constructor(maxRows: number) {
    this.#maxRows = maxRows;
  }

  add({ at, clientId, plan, requested, points }: PricedRequest): void {
    const minute = minuteOf(at);
    const counts = this.#byMinute.get(minute)?.get(clientId) ?? this.#start(minute, clientId, plan);
    if (!counts) return void this.dropped++;
    counts.requests++;
    counts.largest = Math.max(counts.largest, requested);
    increase(counts.bySecond, Math.floor((at - minute) / 1000), points);
    increase(counts.byPrice, roundUp(requested), 1);
  }

  rows(): ClientMinute[] {
    return [...this.#byMinute.values()].flatMap((clients) =>
      [...clients.values()].map(({ bySecond, byPrice, ...counts }) => ({
        ...counts,
        points: [...bySecond.values()].reduce((total, points) => total + points, 0),
        peakSecond: Math.max(...bySecond.values()),
        byPrice: Object.fromEntries(byPrice),
      })),
    );
  }

  #start(minute: number, clientId: string, plan: string): Counts | undefined {
    if (this.#rows >= this.#maxRows) return undefined;
    this.#rows++;
    const counts = {
      minute,
      clientId,
      plan,
      requests: 0,
      largest: 0,
      bySecond: new Map(),
      byPrice: new Map(),
    };
    this.#byMinute.set(minute, (this.#byMinute.get(minute) ?? new Map()).set(clientId, counts));
    return counts;
  }
}

function increase(totals: Map<number, number>, key: number, amount: number): void {
  totals.set(key, (totals.get(key) ?? 0) + amount);
}

/** Two instances' rows for one client and minute. Their peaks may have been in the same second. */
export function added(a: ClientMinute, b: ClientMinute): ClientMinute {
  return { ...busierOf(a, b), points: a.points + b.points, peakSecond: a.peakSecond + b.peakSecond };
}

/** Two clients' requests, as if each client had been as busy as the busier one. */
export function busierOf(a: ClientMinute, b: ClientMinute): ClientMinute {
  const byPrice = { ...a.byPrice };
  for (const [price, requests] of Object.entries(b.byPrice))
    byPrice[Number(price)] = (byPrice[Number(price)] ?? 0) + requests;
  return {
    ...a,
    requests: a.requests + b.requests,
    points: Math.max(a.points, b.points),
    peakSecond: Math.max(a.peakSecond, b.peakSecond),
    largest: Math.max(a.largest, b.largest),
    byPrice,
  };
}

/** The least of 1, 2, 3, 5, 7, 10, 15, 20, 30, 50… that is at least `value`. */
export function roundUp(value: number): number {
  const scale = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return Math.ceil(scale * (STEPS.find((step) => step * scale >= value) ?? 10));
}
