import { z } from 'zod';
import type { Database } from '../database/database.ts';
import { sha256 } from '../secrets.ts';

/**
 * An `atomic` job runs in the transaction that takes it from the queue, so it happens exactly once, and a
 * worker that dies frees it at once. A `leased` job may be long or reach outside, and happens at least once.
 */
export const LANES = ['atomic', 'leased'] as const;
export type Lane = (typeof LANES)[number];

/** Apart from its handler, so that code which enqueues a job need not import what runs it. */
export interface JobKind<Payload = unknown> {
  readonly name: string;
  readonly lane: Lane;
  readonly payload: z.ZodType<Payload>;
  /** Yields to other jobs. */
  readonly isBulk?: boolean;
  /** Retries after a failure, at about 5, 10, 20… seconds. 10 by default. */
  readonly retries?: number;
  /** How long a dead worker keeps a leased job from the others. 120 by default. */
  readonly leaseSeconds?: number;
}

export interface JobHandler {
  readonly kind: JobKind;
  /** Enqueued by the workers themselves, at each multiple of this since 1970. */
  readonly everySeconds?: number;
  run(payload: unknown, db: Database): Promise<void>;
}

export const HOUR = 3600;
export const DAY = 24 * HOUR;

/** Every process arrives at the same id for the same occasion. */
export function jobIdFor({ name }: JobKind, occasion: string | number): string {
  return sha256(`${name} ${occasion}`).slice(0, 32);
}

export function handle<Payload>(
  kind: JobKind<Payload>,
  run: (db: Database, payload: Payload) => Promise<void>,
): JobHandler {
  return { kind, run: (payload, db) => run(db, kind.payload.parse(payload)) };
}

export function periodic(
  name: string,
  lane: Lane,
  everySeconds: number,
  run: (db: Database) => Promise<void>,
): JobHandler {
  // A short period is its own retry.
  const retries = everySeconds < DAY ? 0 : undefined;
  return { ...handle({ name, lane, payload: z.null(), retries }, run), everySeconds };
}
