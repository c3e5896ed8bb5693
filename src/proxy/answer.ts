import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { UpstreamFailure } from './upstream-failure.ts';

type Controller = Dispatcher.DispatchController;
type Headers = Record<string, string | string[] | undefined>;

/** Names and values in turn, as Node's `rawHeaders` has them. Each character is one byte. */
export type HeaderLines = string[];

/**
 * The upstream's answer to one request, as undici delivers it. Most answers arrive in one piece with their head,
 * and then need no stream.
 */
export class Answer implements Dispatcher.DispatchHandler {
  status = 0;
  statusText: string | undefined;
  headers: Headers = {};
  lines: HeaderLines = [];
  trailers: Headers = {};
  /** Resolves when the head has come. Rejects with an `UpstreamFailure`, or with the error of the request's body. */
  readonly head: Promise<Answer>;
  #resolve: ((answer: Answer) => void) | undefined;
  #reject: ((error: Error) => void) | undefined;
  readonly #onEnd: (answer: Answer, error?: Error) => void;
  readonly #timer: NodeJS.Timeout | undefined;
  #controller: Controller | undefined;
  #chunks: Buffer[] = [];
  #stream: Readable | undefined;
  #ending: Error | 'complete' | undefined;

  constructor(timeoutSeconds: number | undefined, onEnd: (answer: Answer, error?: Error) => void) {
    this.#onEnd = onEnd;
    this.head = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    if (timeoutSeconds !== undefined)
      this.#timer = setTimeout(
        () => this.abort(UpstreamFailure.timeout(timeoutSeconds)),
        timeoutSeconds * 1000,
      );
  }

  /** Call it once, in the turn in which the head came. If more is to come it is a stream, and destroying that ends the request. */
  body(): Buffer | Readable {
    const [only, second] = this.#chunks;
    if (this.#ending === 'complete') return only && !second ? only : Buffer.concat(this.#chunks);
    const stream = new Readable({
      read: () => this.#controller?.resume(),
      destroy: (error, done) => {
        this.abort();
        done(error);
      },
    }).on('error', () => {});
    this.#stream = stream;
    for (const chunk of this.#chunks.splice(0)) stream.push(chunk);
    return this.#ending ? stream.destroy(this.#ending) : stream;
  }

  /** Starts the time limit again, for an upload that is moving. */
  extendTime(): void {
    if (!this.#ending) this.#timer?.refresh();
  }

  /** For a stream, which may stay open for any time. */
  removeTimeLimit(): void {
    clearTimeout(this.#timer);
  }

  /** It does nothing once the answer has ended. */
  abort(reason?: Error): void {
    if (this.#ending) return;
    const error = reason ?? new UpstreamFailure('unusable', 'was cut off.');
    this.#end(error);
    this.#controller?.abort(error);
  }

  onRequestStart(controller: Controller): void {
    this.#controller = controller;
    if (this.#ending instanceof Error) controller.abort(this.#ending);
  }

  onResponseStart(controller: Controller, status: number, headers: Headers, statusText?: string): void {
    if (status < 200) return;
    const { rawHeaders } = controller;
    this.status = status;
    this.statusText = statusText;
    this.headers = headers;
    this.lines = Array.isArray(rawHeaders) ? rawHeaders.map((part) => part.toString('latin1')) : [];
    this.#resolve?.(this);
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (!this.#stream) this.#chunks.push(chunk);
    else if (!this.#stream.push(chunk)) controller.pause();
  }

  onResponseEnd(_: Controller, trailers: Headers): void {
    this.trailers = trailers;
    this.#end('complete');
  }

  onResponseError(_: Controller, error: Error): void {
    this.#end(UpstreamFailure.broken(error));
  }

  #end(given: Error | 'complete'): void {
    if (this.#ending) return;
    // undici starts a request only once it has a connection.
    const isUnreached = !this.#controller && given instanceof UpstreamFailure && given.kind !== 'unusable';
    const ending = isUnreached ? new UpstreamFailure('unreached', 'cannot be reached.', given.cause) : given;
    this.#ending = ending;
    clearTimeout(this.#timer);
    this.#onEnd(this, ending === 'complete' ? undefined : ending);
    if (ending === 'complete') return void this.#stream?.push(null);
    this.#stream?.destroy(ending);
    this.#reject?.(ending);
  }
}
