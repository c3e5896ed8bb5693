import type { ClientMinute } from '../control-plane/traffic/client-minutes.ts';
import type { Sample } from '../control-plane/traffic/sampler.ts';
import type { Prices } from './reprice.ts';

/** What `calibrate` learns from: a gateway's records, or files. */
export interface Traffic {
  readonly samples: readonly Sample[];
  /** What was read and what was not, for the report. */
  readonly notes: readonly string[];
  /** Each client's minutes at the new prices. */
  minutesAt(prices: Prices): Promise<{ rows: ClientMinute[]; notes: string[] }>;
}

/** Past these, the oldest minutes and the rest of the sample are left out. */
export const MAX_MINUTES = 500_000;
export const MAX_SAMPLES = 30_000;

/** One request in five is kept from the fit, to judge it by. The choice rests on digits that the sampler never looks at. */
export function isHeldOut({ draw }: Sample): boolean {
  return Math.floor(draw * 2 ** 32) % 5 === 0;
}
