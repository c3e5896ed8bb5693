import { type Refusal, withHttp } from '../cost-limit/index.ts';
import { messageOf } from '../platform/errors.ts';

/** Its message is for the client, and its cause for the log. */
export class UpstreamFailure extends Error {
  readonly kind: 'unreached' | 'timeout' | 'broken' | 'unusable';

  constructor(kind: UpstreamFailure['kind'], message: string, cause?: unknown) {
    super(`The API behind this gateway ${message}`, { cause });
    this.kind = kind;
  }

  /** For the log. */
  get reason(): string {
    return messageOf(this.cause ?? this);
  }

  get refusal(): Refusal {
    const { kind, message } = this;
    const refusal = {
      code: 'UPSTREAM_FAILED',
      message,
      kind: kind === 'unreached' ? 'unavailable' : 'rejected',
    } as const;
    return withHttp(refusal, { status: kind === 'timeout' ? 504 : 502 });
  }

  static timeout(seconds: number): UpstreamFailure {
    return new UpstreamFailure('timeout', `took over ${seconds} seconds.`);
  }

  static tooLarge(maxBytes: number): UpstreamFailure {
    return new UpstreamFailure('unusable', `answered with over ${maxBytes} bytes. Ask for less.`);
  }

  static broken(cause: unknown): UpstreamFailure {
    return cause instanceof UpstreamFailure
      ? cause
      : new UpstreamFailure('broken', 'broke off its answer.', cause);
  }
}
