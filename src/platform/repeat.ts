import { setTimeout as sleep } from 'node:timers/promises';

/** Runs a task that never rejects, with a pause before each run. The result stops it, after a run under way. */
export function repeat(pauseMs: number, task: () => Promise<void>): () => Promise<void> {
  const stopping = new AbortController();
  const pause = () => sleep(pauseMs, true, { signal: stopping.signal, ref: false }).catch(() => false);
  const ended = (async () => {
    while (await pause()) await task();
  })();
  return () => {
    stopping.abort();
    return ended;
  };
}
