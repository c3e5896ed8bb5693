import type { GraphQLSchema } from 'graphql';
import { PENDING_SCHEMA } from '../gateway/api.ts';
import type { RunningGateway } from '../gateway/start-gateway.ts';
import { messageOf } from '../platform/errors.ts';
import { type SchemaSource, SourceIsDown } from '../platform/graphql/schema-source.ts';
import type { Logger } from '../platform/log.ts';
import { repeat } from '../platform/repeat.ts';
import { upstreamSchema } from './upstream-schema.ts';

/** How long the start waits for an upstream before the proxy listens without its schema. */
const START_TIMEOUT_MS = 3000;
const TIMEOUT_MS = 30_000;
const RETRY_MS = 1000;

type Target = Pick<RunningGateway, 'setSchema'>;

/** Keeps a gateway on the latest schema of its source. */
export class SchemaFollower {
  readonly #source: SchemaSource;
  readonly #log: Logger;
  #text: string | undefined;
  #lastProblem: string | undefined;
  #reading: AbortController | undefined;
  #refreshing: Promise<void> | undefined;
  #isStopped = false;

  constructor(source: SchemaSource, log: Logger) {
    this.#log = log;
    this.#source = source;
  }

  /** False while the proxy waits for an upstream that was down at the start. */
  get isKnown(): boolean {
    return this.#text !== undefined;
  }

  /**
   * The schema to start with. An upstream that is down may come up. Any other problem is a mistake, and is thrown,
   * unless the proxy `canDoWithout` a schema.
   */
  async first(canDoWithout: boolean): Promise<GraphQLSchema> {
    try {
      const text = await this.#read(START_TIMEOUT_MS);
      const schema = upstreamSchema(text, this.#source.name);
      this.#text = text;
      return schema;
    } catch (error) {
      if (!(error instanceof SourceIsDown || (canDoWithout && this.#source.isIntrospected))) throw error;
      this.#lastProblem = messageOf(error);
      return PENDING_SCHEMA;
    }
  }

  /** Refreshes the schema from now on. Returns a function that stops it. */
  follow(gateway: Target, everySeconds: () => number): () => Promise<void> {
    if (!this.isKnown) this.#logProblem();
    const stop = repeat(
      () => (this.isKnown ? everySeconds() * 1000 : Math.min(RETRY_MS, everySeconds() * 1000)),
      () => this.refresh(gateway),
    );
    return () => {
      this.#isStopped = true;
      this.#reading?.abort();
      return stop();
    };
  }

  /** It never rejects: a problem is logged. Refreshes run one at a time, so that an older text cannot win. */
  refresh(gateway: Target): Promise<void> {
    this.#refreshing = Promise.resolve(this.#refreshing).then(() => this.#refreshNow(gateway));
    return this.#refreshing;
  }

  async #refreshNow(gateway: Target): Promise<void> {
    if (this.#isStopped) return;
    try {
      const latest = await this.#read(TIMEOUT_MS);
      if (latest !== this.#text) {
        await gateway.setSchema(upstreamSchema(latest, this.#source.name));
        this.#log.info(this.isKnown ? 'The schema changed' : "Read the upstream's schema");
        this.#text = latest;
      }
      this.#lastProblem = undefined;
    } catch (error) {
      if (this.#isStopped || messageOf(error) === this.#lastProblem) return;
      this.#lastProblem = messageOf(error);
      this.#logProblem();
    }
  }

  #read(timeoutMs: number): Promise<string> {
    const reading = new AbortController();
    const timer = setTimeout(() => reading.abort(new Error('It did not answer in time.')), timeoutMs);
    this.#reading = reading;
    return this.#source.read(reading.signal).finally(() => clearTimeout(timer));
  }

  #logProblem(): void {
    const message = this.isKnown ? 'Kept the schema as it was' : "Waiting for the upstream's schema";
    this.#log.error({ reason: this.#lastProblem }, message);
  }
}
