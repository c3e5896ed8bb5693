import type { Logger } from '../platform/log.ts';
import type { RequestSpan } from './tracing/request-span.ts';

type Level = 'debug' | 'info' | 'warn';

/** The one line that a request leaves in the log. It collects fields until the request ends. */
export class RequestLog {
  readonly #logger: Logger;
  readonly #fields: Record<string, unknown>;
  readonly #span: RequestSpan | undefined;
  #level: Level;
  #message = 'Request';
  #awaitedField: string | undefined;
  #isDue = false;

  /** The span ends when the line is written, and takes its attributes from it. */
  constructor(
    logger: Logger,
    fields: { requestId: string; method?: string; route?: string },
    level: Level,
    span?: RequestSpan,
  ) {
    this.#logger = logger;
    this.#span = span;
    this.#fields = fields;
    this.#level = level;
  }

  add(fields: object): void {
    Object.assign(this.#fields, fields);
    if (!(this.#awaitedField && this.#awaitedField in fields)) return;
    this.#awaitedField = undefined;
    if (this.#isDue) queueMicrotask(() => this.write());
  }

  /** Delays the line until it has this field. */
  holdUntilSet(field: string): void {
    if (!(field in this.#fields)) this.#awaitedField = field;
  }

  describe(level: Level, message: string): void {
    this.#level = level;
    this.#message = message;
  }

  /** Logs an error at once, on a line of its own. */
  unexpected(error: unknown): void {
    this.#logger.error({ requestId: this.#fields.requestId, err: error }, 'Unexpected error');
  }

  /** Makes the request's span the parent of those that `work` starts. */
  inSpan<Result>(work: () => Result): Result {
    return this.#span ? this.#span.around(work) : work();
  }

  write(): void {
    this.#isDue = true;
    if (this.#awaitedField) return;
    this.#logger[this.#level](this.#fields, this.#message);
    this.#span?.end(this.#fields);
  }
}
