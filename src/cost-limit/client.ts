import type { Refusal } from './refusal.ts';

export interface Plan {
  readonly capacity: number;
  readonly refillPerSecond: number;
  /** The most that one request may cost. */
  readonly maxQueryCost: number;
}

/** Who pays for a request. */
export interface Client {
  readonly id: string;
  readonly plan: Plan;
  /** Turns the request away, at this client's expense: for a bad credential, say. */
  readonly refusal?: Refusal;
}

export function assertValidPlan({ capacity, refillPerSecond, maxQueryCost }: Plan): void {
  const expect = (name: string, value: unknown, isValid: boolean, expected: string) => {
    if (!isValid) throw new TypeError(`plan.${name}: expected ${expected}, got ${value}.`);
  };
  expect('capacity', capacity, Number.isFinite(capacity) && capacity >= 0, 'a number from 0');
  expect(
    'refillPerSecond',
    refillPerSecond,
    Number.isFinite(refillPerSecond) && refillPerSecond > 0,
    'a positive number',
  );
  expect('maxQueryCost', maxQueryCost, maxQueryCost >= 0 && maxQueryCost <= capacity, `0 to ${capacity}`);
}
