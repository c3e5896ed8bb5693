import type { Refusal } from './refusal.ts';

export interface Plan {
  readonly capacity: number;
  readonly refillPerSecond: number;
  /** The most that one request may cost. */
  readonly maxQueryCost: number;
  /** Points a day, from 00:00 UTC. None by default. */
  readonly dailyQuota?: number | null | undefined;
  /** Requests at once, on each instance. Unlimited by default. */
  readonly maxInFlight?: number | undefined;
}

export interface Payer {
  readonly id: string;
  readonly plan: Plan;
}

/** Who pays for a request. */
export interface Client extends Payer {
  /** Whom the client acts through. Both pay or neither does, and the client has a budget for each such pair. */
  readonly through?: Payer;
  /** Turns the request away: for a bad credential, say. */
  readonly refusal?: Refusal;
}

export function payersOf(client: Client): readonly [Payer, ...Payer[]] {
  return client.through ? [client.through, client] : [client];
}

/** Names the client, or the pair, in this process. */
export function nameOf({ id, through }: Client): string {
  return through ? `${through.id}/${id}` : id;
}

export function assertValidPayer({ id, plan }: Payer): void {
  const expect = (name: string, value: unknown, isValid: boolean, expected: string) => {
    if (!isValid)
      throw new TypeError(`The client's ${name}: expected ${expected}, got ${JSON.stringify(value)}.`);
  };
  const isFromZero = (value: number) => Number.isFinite(value) && value >= 0;
  const { capacity, refillPerSecond, maxQueryCost, dailyQuota, maxInFlight } = plan;
  expect('id', id, typeof id === 'string' && id !== '', 'a string that is not empty');
  expect('plan.capacity', capacity, isFromZero(capacity), 'a number from 0');
  expect(
    'plan.refillPerSecond',
    refillPerSecond,
    isFromZero(refillPerSecond) && refillPerSecond > 0,
    'a positive number',
  );
  expect(
    'plan.maxQueryCost',
    maxQueryCost,
    maxQueryCost >= 0 && maxQueryCost <= capacity,
    `0 to ${capacity}`,
  );
  expect('plan.dailyQuota', dailyQuota, isFromZero(dailyQuota ?? 0), 'a number from 0, or null');
  expect('plan.maxInFlight', maxInFlight, isFromZero(maxInFlight ?? 0), 'a number from 0');
}
