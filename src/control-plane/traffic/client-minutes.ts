import { groupBy } from '../../utils/group-by.ts';
import { PERIOD_MS } from '../ledger/span.ts';
import type { clientMinutes } from './tables.ts';

/** The id of the row that stands for a plan's quieter clients. */
export const OTHER_CLIENTS = '(others)';

const MAX_CLIENTS = 20_000;
/** For each plan, minute and instance. */
const BUSIEST_CLIENTS = 100;

export type ClientMinute = Omit<typeof clientMinutes.$inferSelect, 'id' | 'writerId' | 'minute'>;

/** With the latest second in which the client was charged, and its points so far. */
type Counts = ClientMinute & { second: number; inSecond: number };

/** Adds up one minute's requests for each client. */
export class ClientMinutes {
  readonly #byClient = new Map<string, Counts>();

  add(at: number, clientId: string, plan: string, requested: number, points: number): void {
    let counts = this.#byClient.get(clientId);
    if (!counts) {
      if (this.#byClient.size >= MAX_CLIENTS) return;
      counts = { clientId, plan, requests: 0, largest: 0, points: 0, peakSecond: 0, second: 0, inSecond: 0 };
      this.#byClient.set(clientId, counts);
    }
    counts.requests++;
    counts.largest = Math.max(counts.largest, requested);
    counts.points += points;
    const second = Math.floor((at % PERIOD_MS.minute) / 1000);
    counts.inSecond = points + (second === counts.second ? counts.inSecond : 0);
    counts.second = second;
    counts.peakSecond = Math.max(counts.peakSecond, counts.inSecond);
  }

  /** Each plan's busiest clients, and one row for its others. */
  rows(): ClientMinute[] {
    const all = [...this.#byClient.values()].map(({ second: _, inSecond: __, ...counts }) => counts);
    return [...groupBy(all, ({ plan }) => plan).values()].flatMap((clients) => {
      const quieter = clients.sort((a, b) => b.points - a.points).splice(BUSIEST_CLIENTS);
      return quieter.length > 0
        ? [...clients, { ...quieter.reduce(busierOf), clientId: OTHER_CLIENTS }]
        : clients;
    });
  }
}

/** Two clients' requests, as if each client had been as busy as the busier one. */
function busierOf(a: ClientMinute, b: ClientMinute): ClientMinute {
  return {
    ...a,
    requests: a.requests + b.requests,
    points: Math.max(a.points, b.points),
    peakSecond: Math.max(a.peakSecond, b.peakSecond),
    largest: Math.max(a.largest, b.largest),
  };
}
