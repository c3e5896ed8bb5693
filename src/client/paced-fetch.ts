import { readCall } from './call.ts';
import { deliver } from './deliver.ts';
import { PacingError } from './errors.ts';
import { Lanes } from './lanes.ts';
import { type PacedFetchOptions, settingsOf } from './options.ts';

/** A `fetch` that sends each request when the budget will hold it, and retries what is safe to retry. */
export function createPacedFetch(options: PacedFetchOptions = {}): typeof fetch {
  const settings = settingsOf(options);
  const lanes = new Lanes(settings);
  let unfinished = 0;

  return async function pacedFetch(input, init) {
    if (unfinished >= settings.maxQueued)
      throw new PacingError('QUEUE_FULL', `${unfinished} requests are unfinished, which is maxQueued.`);
    const calledAt = performance.now();
    unfinished++;
    try {
      const call = await readCall(input, init);
      const ticket = { call, calledAt, deadline: calledAt + settings.maxWait };
      return await lanes.use(call.payer, (lane) => deliver(ticket, lane, settings));
    } finally {
      unfinished--;
    }
  };
}
