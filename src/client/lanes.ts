import { Lane } from './lane.ts';
import type { Settings } from './options.ts';
import { Prices } from './prices.ts';

const MAX_IDLE_LANES = 1000;

/** A lane for each payer. Those with calls are bounded by `maxQueued`, and the longest idle is forgotten. */
export class Lanes {
  readonly #settings: Settings;
  readonly #prices = new Prices();
  readonly #busy = new Map<string, { readonly lane: Lane; calls: number }>();
  readonly #idle = new Map<string, Lane>();

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async use<Result>(payer: string, work: (lane: Lane) => Promise<Result>): Promise<Result> {
    const busy = this.#busy.get(payer) ?? {
      lane: this.#idle.get(payer) ?? new Lane(this.#settings, this.#prices),
      calls: 0,
    };
    this.#idle.delete(payer);
    this.#busy.set(payer, busy);
    busy.calls++;
    try {
      return await work(busy.lane);
    } finally {
      if (--busy.calls === 0) this.#rest(payer, busy.lane);
    }
  }

  #rest(payer: string, lane: Lane): void {
    this.#busy.delete(payer);
    this.#idle.set(payer, lane);
    const [longestIdle = payer] = this.#idle.keys();
    if (this.#idle.size > MAX_IDLE_LANES) this.#idle.delete(longestIdle);
  }
}
