import { type Answer, readAnswer } from './answer.ts';
import type { Call } from './call.ts';
import { PacingError, waitTooLong } from './errors.ts';
import type { Lane } from './lane.ts';
import type { Settings } from './options.ts';
import type { Ticket } from './queue.ts';
import { backoffMs, mayRetry, quotaErrorIn, throttlesAll } from './retry.ts';
import { sleepUntil } from './timers.ts';

type Attempt = { readonly answer: Answer } | { readonly answer?: undefined; readonly error: unknown };

/** Sends a call through its lane until it is answered, may not be sent again, or has no time left. */
export async function deliver(ticket: Ticket, lane: Lane, settings: Settings): Promise<Response> {
  const { call, deadline } = ticket;
  const { signal } = call.request;
  let failures = 0;
  let notBefore: number | undefined;
  let lastFailure: Attempt | undefined;

  try {
    for (let retries = 0; ; retries++) {
      const hold = await lane.enter({ ...ticket, notBefore });
      const attempt = await send(call, settings);
      const { answer } = attempt;
      const now = performance.now();
      lane.leave(call, hold, answer);

      const isThrottle = answer?.response.status === 429;
      const isRepeatable = !call.isMutation || (settings.idempotency ?? lane.honoursKeys);
      const wantsRetry =
        !signal.aborted &&
        mayRetry(answer, isRepeatable) &&
        (isThrottle || ++failures <= settings.maxRetries);
      const askedMs = answer?.retryAfterMs ?? 0;
      const hasTime = now + askedMs < deadline;
      const ms = backoffMs(retries, askedMs, deadline - now);

      if (wantsRetry && !hasTime && isThrottle)
        throw quotaErrorIn(answer) ?? waitTooLong(answer.retryAfterMs);
      if (!wantsRetry || !hasTime) return outcomeOf(attempt);
      discard(isThrottle ? attempt : lastFailure);
      if (!isThrottle) lastFailure = attempt;
      settings.onWait({ reason: isThrottle ? 'throttled' : 'failed', ms, operationName: call.operationName });
      notBefore = isThrottle && throttlesAll(answer) ? now + ms : undefined;
      if (notBefore === undefined) await sleepUntil(now + ms, signal);
    }
  } catch (error) {
    // A `PacingError` says that nothing ran, which is not known after a failure.
    if (!(error instanceof PacingError && lastFailure)) throw error;
    const failure = lastFailure;
    lastFailure = undefined;
    return outcomeOf(failure);
  } finally {
    discard(lastFailure);
  }
}

async function send({ input, init }: Call, { send }: Settings): Promise<Attempt> {
  try {
    return { answer: await readAnswer(await send(input, init)) };
  } catch (error) {
    return { error };
  }
}

function outcomeOf(attempt: Attempt): Response {
  if (attempt.answer) return attempt.answer.response;
  throw attempt.error;
}

/** An unread body keeps its connection. */
function discard(attempt: Attempt | undefined): void {
  attempt?.answer?.response.body?.cancel().catch(() => {});
}
