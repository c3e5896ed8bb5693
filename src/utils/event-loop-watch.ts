const SAMPLE_EVERY_MS = 100;
/** One long turn is a pause, and the requests that it delayed are best served. Several in a row are a backlog. */
const LATE_SAMPLES_IN_A_ROW = 3;

/** Tells when the event loop has more work than it can get through. */
export class EventLoopWatch {
  readonly #timer: NodeJS.Timeout;
  #lateSamples = 0;

  constructor(maxLagMs: number) {
    let last = performance.now();
    this.#timer = setInterval(() => {
      const now = performance.now();
      this.#lateSamples = now - last - SAMPLE_EVERY_MS > maxLagMs ? this.#lateSamples + 1 : 0;
      last = now;
    }, SAMPLE_EVERY_MS).unref();
  }

  get isSaturated(): boolean {
    return this.#lateSamples >= LATE_SAMPLES_IN_A_ROW;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
