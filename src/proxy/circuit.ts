import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../platform/log.ts';

const FAILURES_IN_A_ROW = 5;
const PROBE_EVERY_MS = 1000;

/** Failures only raise a doubt, since one client can cause them. The gateway's own probe decides. */
export class Circuit {
  isOpen = false;
  readonly #probe: () => Promise<unknown>;
  readonly #log: Logger;
  #failures = 0;
  #isProbing = false;
  #isRetired = false;

  constructor(probe: () => Promise<unknown>, log: Logger) {
    this.#probe = probe;
    this.#log = log;
  }

  succeeded(): void {
    this.#failures = 0;
  }

  failed(): void {
    if (++this.#failures >= FAILURES_IN_A_ROW && !this.#isProbing) void this.#probeUntilWell();
  }

  retire(): void {
    this.#isRetired = true;
  }

  async #probeUntilWell(): Promise<void> {
    this.#isProbing = true;
    while (!this.#isRetired) {
      try {
        await this.#probe();
        if (this.isOpen) this.#log.info('The upstream is back');
        break;
      } catch (error) {
        if (!this.isOpen && !this.#isRetired) this.#log.error({ err: error }, 'The upstream is down');
        this.isOpen = true;
        await sleep(PROBE_EVERY_MS, undefined, { ref: false });
      }
    }
    this.isOpen = false;
    this.#failures = 0;
    this.#isProbing = false;
  }
}
