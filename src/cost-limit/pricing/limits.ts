export interface Limits {
  /** Levels of fields, a root field being 1. */
  readonly maxDepth: number;
  /** The largest integer that a slicing argument may have. */
  readonly maxPageSize: number;
  readonly maxTokens: number;
  readonly maxDocumentBytes: number;
  /** A client's open subscriptions, in this process. */
  readonly maxStreams: number;
  /** The time that a client may take from this process for work that its points do not pay for. */
  readonly freeMsPerSecond: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxDepth: 12,
  maxPageSize: Number.POSITIVE_INFINITY,
  maxTokens: 10_000,
  maxDocumentBytes: 131_072,
  maxStreams: 20,
  freeMsPerSecond: 100,
};

export function limitsOver(given: Partial<Limits> = {}): Limits {
  const set = Object.entries(given).filter(([, limit]) => limit !== undefined);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(set) };
}

/** An alias is repeated for every item of every page above it, so its length multiplies the response's. */
export const MAX_ALIAS_LENGTH = 128;
export const MAX_EXPANDED_FIELDS = 10_000;
/** Whatever `maxDepth` and the mode are, since all that reads a plan recurses. */
export const MAX_PLAN_DEPTH = 250;
export const MAX_SLICING_LIST_LENGTH = 1_000;
/** Locating errors is much of what a bad document costs to validate. */
export const MAX_REPORTED_ERRORS = 5;
