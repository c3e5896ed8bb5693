import { type Kind, SLACK_MS } from './usual-times.ts';

/** It begins at this many times the requests in flight, and is over once those that start a second into it are on time. */
const SURGE = { times: 3, plus: 12, copedAfterMs: 1000, lastsMs: 10_000 };
/** A request that is neither on time nor late shows nothing. And in a full API, one can be on time by luck. */
const ON_TIME = { times: 2, inARow: 3 };
/** A surge is noticed only once it has begun, so a kind is new if it was first timed this long before. */
const NEW_FOR_MS = 1000;
const LATE = { times: 4, plusMs: 100, inARow: 3 };
/** Requests also pile up when the API pauses or slows, but then they come no faster than before. */
const MORE_ARRIVALS = { times: 2, plus: 8 };

/** The mean number of requests in flight, and how many start in a millisecond. */
interface Load {
  readonly running: number;
  readonly arrivalsPerMs: number;
}

interface Request {
  readonly kind: Kind;
  readonly startedAt: number;
}

export function isSurge(running: number, before: Load): boolean {
  return running > SURGE.times * before.running + SURGE.plus;
}

/**
 * A sudden rise in the requests in flight. Kinds that were known before it show at once whether the API can take it,
 * where rounds and trials would take many times as long as its slowest request.
 */
export class Surge {
  /** The kinds that were first timed during it, and so perhaps with a wait. */
  readonly newKinds = new Set<Kind>();
  readonly #since: number;
  readonly #before: Load;
  #arrivals = 0;
  #workMs = 0;
  /** The latest start of a request that was on time, and how many that started after it have finished late. */
  #timely = { startedAt: 0, lateSince: 0 };
  #copedInARow = 0;

  constructor(before: Load, now: number) {
    this.#before = before;
    this.#since = now;
  }

  noteStart(): void {
    this.#arrivals++;
  }

  noteFinish(request: Request, usualMs: number | undefined, now: number): void {
    if (this.#isNew(request.kind) || !usualMs) return;
    this.#workMs += usualMs;
    const { startedAt } = request;
    const isOnTime = now - startedAt <= ON_TIME.times * (usualMs + SLACK_MS);
    this.#copedInARow = isOnTime && startedAt > this.#since + SURGE.copedAfterMs ? this.#copedInARow + 1 : 0;
    if (startedAt < this.#timely.startedAt) return;
    if (isOnTime) this.#timely = { startedAt, lateSince: 0 };
    else if (isLate(request, usualMs, now)) this.#timely.lateSince++;
  }

  isOver(now: number): boolean {
    return this.#copedInARow >= ON_TIME.inARow || now - this.#since > SURGE.lastsMs;
  }

  isFlood(now: number): boolean {
    const expected = (now - this.#since) * this.#before.arrivalsPerMs;
    return this.#arrivals >= MORE_ARRIVALS.times * expected + MORE_ARRIVALS.plus;
  }

  /** If the surge has filled the API, how many requests that has been working on at once, at least. */
  capacity(
    running: Iterable<Request>,
    usualMsOf: (kind: Kind) => number | undefined,
    now: number,
  ): number | undefined {
    if (!this.isFlood(now)) return undefined;
    let late = this.#timely.lateSince;
    for (const request of running) {
      const usualMs = this.#isNew(request.kind) ? undefined : usualMsOf(request.kind);
      if (usualMs && request.startedAt > this.#timely.startedAt && isLate(request, usualMs, now)) late++;
    }
    return late >= LATE.inARow
      ? Math.max(this.#before.running, this.#workMs / (now - this.#since))
      : undefined;
  }

  #isNew(kind: Kind): boolean {
    if (kind.firstTimedAt > this.#since - NEW_FOR_MS) this.newKinds.add(kind);
    return this.newKinds.has(kind);
  }
}

function isLate({ startedAt }: Request, usualMs: number, now: number): boolean {
  return now - startedAt > LATE.times * (usualMs + SLACK_MS) + LATE.plusMs;
}
