import type { IncomingMessage } from 'node:http';
import type { ExecutionResult } from 'graphql';
import { httpError, httpOf, type Refusal } from '../../cost-limit/index.ts';
import { repeat } from '../../platform/repeat.ts';

/** A credential is cached for 3 seconds, and a revocation must hold within 5. */
const CHECK_EVERY_MS = 1000;
const DONE = { done: true, value: undefined } as const;

interface OpenStream {
  /** The request whose credential it has. Undefined if that is not checked. */
  readonly req: IncomingMessage | undefined;
  /** Without a refusal, the instance is stopping. */
  end(refusal?: Refusal): void;
}

/** This instance's subscriptions. They end when their credential does, and when the instance stops. */
export class OpenStreams {
  readonly #streams = new Set<OpenStream>();
  #isStopped = false;
  // All at once, so that their credentials are looked up in one statement.
  readonly #stopChecking = repeat(CHECK_EVERY_MS, async () => {
    await Promise.all([...this.#streams].map((stream) => this.#endIfRefused(stream)));
  });
  readonly #refusalOf: (req: IncomingMessage) => Promise<Refusal | undefined>;

  constructor(refusalOf: (req: IncomingMessage) => Promise<Refusal | undefined>) {
    this.#refusalOf = refusalOf;
  }

  add(source: AsyncIterable<ExecutionResult>, req: IncomingMessage): AsyncIterableIterator<ExecutionResult> {
    const events = source[Symbol.asyncIterator]();
    let farewell: ExecutionResult | undefined;
    let isOpen = true;
    const end = (refusal?: Refusal) => {
      if (!isOpen) return;
      isOpen = false;
      farewell = refusal && { errors: [httpError(refusal)] };
      // That also answers a `next` that is waiting.
      events.return?.().catch(() => {});
    };
    const untrack = this.track(req, end);
    const close = () => {
      untrack();
      end();
    };

    return {
      [Symbol.asyncIterator]() {
        return this;
      },
      async next() {
        const event = isOpen ? await events.next() : DONE;
        if (!event.done && isOpen) return event;
        close();
        const value = farewell;
        farewell = undefined;
        return value ? { value } : DONE;
      },
      async return() {
        close();
        return DONE;
      },
    };
  }

  /** Calls `onEnd` to end a stream. Call the function that this returns when it has ended by itself. */
  track(req: OpenStream['req'], onEnd: OpenStream['end']): () => void {
    const stream: OpenStream = { req, end: (refusal) => this.#streams.delete(stream) && onEnd(refusal) };
    this.#streams.add(stream);
    if (this.#isStopped) stream.end();
    return () => void this.#streams.delete(stream);
  }

  get size(): number {
    return this.#streams.size;
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    for (const stream of this.#streams) stream.end();
    await this.#stopChecking();
  }

  /** An outage or a throttle says nothing of the credential. */
  async #endIfRefused({ req, end }: OpenStream): Promise<void> {
    const refused = req && (await this.#refusalOf(req));
    if (refused && [401, 403].includes(httpOf(refused).status ?? 0)) end(refused);
  }
}
