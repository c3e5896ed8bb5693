import { Readable } from 'node:stream';

/** For all the requests and responses of this process that wait to be priced. */
const MAX_BYTES_HELD = 64 * 1024 * 1024;

/** Copies streams on their way to a client or the upstream. A copy never holds its source back: it fails instead. */
export class Copies {
  #bytesHeld = 0;

  /** The copy stops early after `maxBytes`. Destroy it when it is no longer needed. */
  of(source: Readable, maxBytes = Number.POSITIVE_INFINITY): Readable {
    const chunks: Buffer[] = [];
    let [bytes, isWanted, hasEnded] = [0, false, false];
    const flush = () => {
      for (let chunk = isWanted && chunks.shift(); chunk; chunk = isWanted && chunks.shift()) {
        this.#bytesHeld -= chunk.length;
        isWanted = copy.push(chunk);
      }
      if (hasEnded && chunks.length === 0) copy.push(null);
    };
    const end = () => {
      source.off('data', add).off('close', end).off('end', end);
      hasEnded = true;
      flush();
    };
    const add = (chunk: Buffer) => {
      if (this.#bytesHeld > MAX_BYTES_HELD)
        return void copy.destroy(new Error('Too much is waiting to be priced.'));
      this.#bytesHeld += chunk.length;
      bytes += chunk.length;
      chunks.push(chunk);
      return bytes > maxBytes ? end() : flush();
    };
    const copy: Readable = new Readable({
      read() {
        isWanted = true;
        flush();
      },
      destroy: (error, done) => {
        source.off('data', add).off('close', end).off('end', end);
        for (const { length } of chunks.splice(0)) this.#bytesHeld -= length;
        done(error);
      },
    });
    source.on('data', add).on('close', end).on('end', end);
    return copy.on('error', () => {});
  }
}
