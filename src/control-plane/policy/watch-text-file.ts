import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../platform/errors.ts';
import { repeat } from '../../platform/repeat.ts';
import { readTextFile } from '../../platform/text-file.ts';

const READ_EVERY_MS = 500;
/** A file that is being written, or that an editor has moved aside, does not stay the same for this long. */
const SETTLE_MS = 200;

interface Listeners {
  onText(text: string): Promise<void>;
  onError(error: unknown): void;
}

/**
 * Reports a file's text at first, and then each time it changes. Returns a function that stops it.
 * It polls, because `fs.watch` loses a file that is replaced, and misses a swapped symlink and network file systems.
 */
export function watchTextFile(path: string, { onText, onError }: Listeners): () => Promise<void> {
  const read = () =>
    readTextFile(path).then(
      (text) => ({ isText: true, content: text }),
      (error: unknown) => ({ isText: false, content: messageOf(error) }),
    );
  let reported: string | undefined;

  return repeat(READ_EVERY_MS, async () => {
    const { isText, content } = await read();
    if (content === reported) return;
    await sleep(SETTLE_MS);
    if ((await read()).content !== content) return;
    reported = content;
    await (isText ? onText(content) : onError(content));
  });
}
