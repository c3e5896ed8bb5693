import type { Jobs } from '../../platform/jobs/queue.ts';
import type { Signals } from '../../platform/signals.ts';
import type { Member } from '../visibility/viewer.ts';

/** What a write sets in motion. Both take the write's transaction. */
export interface Effects {
  readonly jobs: Jobs;
  readonly signals: Signals;
}

export type Actor = Member & Effects;
