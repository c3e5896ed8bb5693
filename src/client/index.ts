export type { Budget } from './answer.ts';
export { PacingError, QuotaExceededError } from './errors.ts';
export type { PacedFetchOptions, Wait } from './options.ts';
export { createPacedFetch } from './paced-fetch.ts';
