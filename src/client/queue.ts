import type { Call } from './call.ts';
import { waitTooLong } from './errors.ts';
import { at } from './timers.ts';

/** A call's claim to a place, which it keeps over its retries. Times are by `performance.now()`. */
export interface Ticket {
  readonly call: Call;
  readonly calledAt: number;
  readonly deadline: number;
  /** After a throttle. Those behind it wait as long, or they would take the points that it waits for. */
  readonly notBefore?: number | undefined;
}

/** Either method takes it out of the queue. */
export interface Waiter<Pass> extends Ticket {
  isWaiting: boolean;
  hasToldWait: boolean;
  admit(pass: Pass): void;
  refuse(error: unknown): void;
}

/** Calls that wait, oldest first. One leaves by itself when it is aborted, or at its deadline. */
export class Queue<Pass> {
  readonly #waiters: Waiter<Pass>[] = [];
  readonly #onDeparture: () => void;

  constructor(onDeparture: () => void) {
    this.#onDeparture = onDeparture;
  }

  first(canGo: (waiter: Waiter<Pass>) => boolean): Waiter<Pass> | undefined {
    return this.#waiters.find(canGo);
  }

  add(ticket: Ticket, resolve: (pass: Pass) => void, reject: (error: unknown) => void): Waiter<Pass> {
    const { signal } = ticket.call.request;
    const leave = () => {
      waiter.isWaiting = false;
      this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
      signal.removeEventListener('abort', abort);
      cancelDeadline();
    };
    const waiter: Waiter<Pass> = {
      ...ticket,
      isWaiting: true,
      hasToldWait: ticket.notBefore !== undefined,
      admit(pass) {
        leave();
        resolve(pass);
      },
      refuse(error) {
        leave();
        reject(error);
      },
    };
    const giveUp = (error: unknown) => {
      waiter.refuse(error);
      this.#onDeparture();
    };
    const abort = () => giveUp(signal.reason);
    const cancelDeadline = at(ticket.deadline, () => giveUp(waitTooLong()));
    signal.addEventListener('abort', abort);

    const ahead = this.#waiters.findLastIndex(({ calledAt }) => calledAt <= ticket.calledAt);
    this.#waiters.splice(ahead + 1, 0, waiter);
    return waiter;
  }
}
