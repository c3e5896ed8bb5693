import { LRUCache } from 'lru-cache';
import { atMost } from '../../utils/at-most.ts';
import type { Price } from '../pricing/price.ts';

const MAX_KINDS = 10_000;
const MAX_NAME_LENGTH = 200;
/** A delay this short is not worth a queue, and a server that batches its work gains from it. It is added to every time. */
export const SLACK_MS = 5;
/** A kind's first requests give its usual time. In a burst, they are the ones that did not wait. */
const FIRST_SAMPLES = 6;
/** How many earlier samples an estimate weighs as, at most: in usual learning, and when it has proved wrong. */
const REMEMBERED = { usually: 100, whenWrong: 5 };

/** What is known of one kind of request. Times are logarithms, so that one very slow request weighs little. */
export interface Kind {
  /** Its usual time, before the correction that applies to all. */
  usual: number;
  samples: number;
  /** Its time in the last round that had it. */
  last: number;
  /** What has finished in this round. */
  newTotal: number;
  newSquares: number;
  newSamples: number;
  running: number;
  /** How many more of its requests are to be among the first. */
  firstsLeft: number;
  /** When the latest of those finished. */
  firstTimedAt: number;
}

const names = new WeakMap<Price, string>();

/** Requests with the same root fields and about the same price are of one kind, so rewording a query hides nothing. */
export function kindNameOf(price: Price): string {
  let name = names.get(price);
  if (name === undefined) {
    const { rootType, fields } = price.plan;
    const roots = [...new Set(fields.map(({ definition }) => definition.name))].sort();
    name = `${Math.round(Math.log2(price.requested))} ${rootType.name} ${roots}`.slice(0, MAX_NAME_LENGTH);
    names.set(price, name);
  }
  return name;
}

/** How long each kind of request takes when the API is not full. */
export class UsualTimes {
  readonly #kinds = new LRUCache<string, Kind>(atMost(MAX_KINDS));
  readonly #finished = new Set<Kind>();
  #correction = 0;

  kindOf(name: string): Kind {
    let kind = this.#kinds.get(name);
    if (!kind) {
      kind = {
        usual: 0,
        samples: 0,
        last: 0,
        newTotal: 0,
        newSquares: 0,
        newSamples: 0,
        running: 0,
        firstsLeft: FIRST_SAMPLES,
        firstTimedAt: 0,
      };
      this.#kinds.set(name, kind);
    }
    return kind;
  }

  /** Undefined if no such request has finished. */
  usualMs(kind: Kind): number | undefined {
    return kind.samples > 0 ? msOf(kind.usual + this.#correction) : undefined;
  }

  /** A request's time, less the part by which its kind was late in the last round. */
  withoutWait(kind: Kind, ms: number): number {
    return ms * Math.min(1, (this.usualMs(kind) ?? 1) / msOf(kind.last));
  }

  addFirst(kind: Kind, ms: number, now: number): void {
    kind.firstTimedAt = now;
    kind.usual += (Math.log(ms + SLACK_MS) - this.#correction - kind.usual) / ++kind.samples;
    kind.last = kind.usual + this.#correction;
  }

  /** Its next requests will give its usual time again. */
  forget(kind: Kind): void {
    kind.samples = 0;
    kind.firstsLeft = FIRST_SAMPLES;
  }

  add(kind: Kind, ms: number): void {
    if (kind.newSamples++ === 0) this.#finished.add(kind);
    const time = Math.log(ms + SLACK_MS);
    kind.newTotal += time;
    kind.newSquares += time ** 2;
  }

  /** This round's times, divided by the usual ones and by those of the round before. `noise` is their standard error. */
  compare(): { inflation: number; change: number; noise: number } {
    let [samples, inflation, change, squares] = [0, 0, 0, 0];
    for (const kind of this.#finished) {
      if (kind.samples === 0) continue;
      samples += kind.newSamples;
      inflation += kind.newTotal - kind.newSamples * (kind.usual + this.#correction);
      change += kind.newTotal - kind.newSamples * kind.last;
      squares += Math.max(0, kind.newSquares - kind.newTotal * meanOf(kind));
    }
    const factor = (total: number) => Math.exp(total / (samples || 1));
    return { inflation: factor(inflation), change: factor(change), noise: factor(Math.sqrt(squares)) };
  }

  /** The API has turned this many times slower. */
  correct(factor: number): void {
    this.#correction += Math.log(factor);
  }

  /**
   * Ends the round. Its times teach every kind if they are known to be `inflation` times the usual ones.
   * Otherwise they may include a wait, and teach only a kind that was clearly faster.
   */
  learn(inflation: number | undefined, reason: 'trial' | 'correction' | 'calm'): void {
    for (const kind of this.#finished) {
      const error = meanOf(kind) - this.#correction - kind.usual;
      const wasFaster = error < -0.2 - 2.5 / Math.sqrt(kind.newSamples);
      if (inflation !== undefined || wasFaster) {
        // Once a kind is well known, calm rounds leave its level alone, or a slowly rising load would become usual.
        const takesLevel = wasFaster || (reason === 'calm' && kind.samples < REMEMBERED.usually);
        const wasWrong = wasFaster || reason === 'correction';
        kind.samples =
          Math.min(kind.samples, wasWrong ? REMEMBERED.whenWrong : REMEMBERED.usually) + kind.newSamples;
        kind.usual +=
          ((error - (takesLevel ? 0 : Math.log(inflation ?? 1))) * kind.newSamples) / kind.samples;
      }
      kind.last = meanOf(kind);
    }
    this.dropRound();
  }

  dropRound(): void {
    for (const kind of this.#finished) kind.newTotal = kind.newSquares = kind.newSamples = 0;
    this.#finished.clear();
  }
}

function meanOf({ newTotal, newSamples }: Kind): number {
  return newTotal / newSamples;
}

function msOf(time: number): number {
  return Math.max(0.1, Math.exp(time) - SLACK_MS);
}
