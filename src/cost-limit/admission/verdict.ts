import type { Mode } from '../client.ts';
import type { Refusal } from '../refusal.ts';

/** `enforce` acts on any reason to refuse, `observe` only on one that cannot be waived, and `shadow` on none. */
export function isEnforced(mode: Mode, isWaivable = false): boolean {
  return mode === 'enforce' || (mode === 'observe' && !isWaivable);
}

/** Why a request would be refused, and whether it is. The reason is the same in every mode, and so is the charge. */
export class Verdict {
  /** The first reason that was found. */
  reason: Refusal | undefined;
  /** Set if the request must not run. */
  refusal: Refusal | undefined;
  readonly mode: Mode;

  constructor(mode: Mode, ofClient?: Refusal) {
    this.mode = mode;
    this.add(ofClient);
  }

  add(reason: Refusal | undefined, isWaivable = reason?.isWaivable): void {
    this.reason ??= reason;
    if (isEnforced(this.mode, isWaivable)) this.refusal ??= reason;
  }

  /** For a budget, or a limit of the plan or the policy. */
  addLimit(reason: Refusal | undefined): void {
    this.add(reason, true);
  }

  /** For a client that cannot pay even for the first reason. */
  replaceWithLimit(reason: Refusal | undefined): void {
    if (!reason) return;
    this.reason = reason;
    if (this.mode === 'enforce') this.refusal = reason;
  }
}
