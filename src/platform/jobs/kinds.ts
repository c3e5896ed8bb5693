import { z } from 'zod';
import type { Database } from '../database/database.ts';
import { sha256 } from '../secrets.ts';

/**
 * An `atomic` job runs inside the transaction that takes it from the queue. It takes effect exactly once, and
 * if its worker dies, another can take it immediately. A `leased` job runs outside that transaction, so it
 * may be slow or call other services. It runs at least once.
 */
export const LANES = ['atomic', 'leased'] as const;
export type Lane = (typeof LANES)[number];

/**
 * Describes a job. It is separate from the handler, so code that enqueues a job need not import the handler.
 */
export interface JobKind<Payload = unknown> {
  readonly name: string;
  readonly lane: Lane;
  readonly payload: z.ZodType<Payload>;
  /** A bulk job has a lower priority than other jobs. */
  readonly isBulk?: boolean;
  /** How many times a failed job is retried, after about 5, 10, 20… seconds. 10 by default. */
  readonly retries?: number;
  /**
   * How long a worker may hold a leased job before it is presumed dead and the job is retried. 120 by
   * default.
   */
  readonly leaseSeconds?: number;
}

export interface JobHandler {
  readonly kind: JobKind;
  /** Makes the job periodic. Workers enqueue it for every multiple of this many seconds since 1970. */
  readonly everySeconds?: number;
  run(payload: unknown, db: Database): Promise<void>;
}

/** Thrown by a job that would fail in the same way again. It is logged, and not retried. */
export class PermanentFailure extends Error {}

/** Thrown by a job that was asked to wait. Its retries back off from `seconds`, instead of from 5. */
export class RetryLater extends Error {
  readonly seconds: number;

  constructor(message: string, seconds: number) {
    super(message);
    this.seconds = seconds;
  }
}

export const HOUR = 3600;
export const DAY = 24 * HOUR;

/**
 * A job id that every process computes alike for the same kind and occasion, so the job is queued only once.
 */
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
  // A job that runs more than once a day is not retried, because its next run comes soon.
  const retries = everySeconds < DAY ? 0 : undefined;
  return { ...handle({ name, lane, payload: z.null(), retries }, run), everySeconds };
}
