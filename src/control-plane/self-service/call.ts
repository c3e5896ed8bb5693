import type { z } from 'zod';
import type { KeyTerms } from '../clients/keys.ts';

/** One request by a partner about its own account. */
export interface Call {
  readonly key: KeyTerms;
  readonly pathId: string;
  readonly query: URLSearchParams;
  /** Reads the JSON body. Throws `BAD_USER_INPUT` if it does not fit. */
  input<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema>>;
  /** Every change leaves a line. */
  record(change: string, subject: object): void;
}

/** What each method of one route answers with. */
export type Methods = Readonly<Record<string, (call: Call) => Promise<object>>>;
