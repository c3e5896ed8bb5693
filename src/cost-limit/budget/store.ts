export interface Bucket {
  /** Whose it is. Buckets with one id are one bucket, on every instance. */
  readonly id: string;
  readonly capacity: number;
  readonly refillPerSecond: number;
}

/** A reading of a bucket. Times are milliseconds on the store's clock. */
export interface Level {
  /** Fractional, and negative in debt. */
  readonly points: number;
  readonly now: number;
  /** When refilling goes on from: `now`, or later if the clock has stepped back. */
  readonly refillsFrom: number;
}

export interface Reservation {
  readonly granted: boolean;
  /** After the points were taken, if they were. */
  readonly level: Level;
}

/** A refusal is a value. A rejected promise means that the store is broken. */
export interface BudgetStore {
  /** Takes all of the points, or none. */
  reserve(bucket: Bucket, points: number): Promise<Reservation>;
  /** Gives points back, never past capacity. A negative number takes them, into debt if need be. */
  refund(bucket: Bucket, points: number): Promise<void>;
}
