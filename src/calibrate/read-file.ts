import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import split from 'split2';
import { codeOf, InputError, messageOf } from '../platform/errors.ts';
import { parseOrNothing } from '../utils/exact-json.ts';
import { type Entry, entryOf } from './exchanges.ts';
import { readHar } from './read-har.ts';

const MAX_LINE_CHARACTERS = 64 * 1024 * 1024;
/** An error also destroys the last stream of a pipeline, and is thrown to whoever reads that. */
const readerSeesIt = () => {};

/** Streams a traffic file, which may be compressed with gzip. `onBytes` is told of each part that has been read from the disk. */
export async function* readTrafficFile(
  path: string,
  onBytes: (bytes: number) => void,
): AsyncGenerator<Entry> {
  try {
    const isHar = await startsLikeHar(path);
    yield* (isHar ? readHar : readLines)(path, textOf(path, onBytes));
  } catch (error) {
    if (codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA')
      throw new InputError(`${path} is not UTF-8 text. Save it as UTF-8.`);
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}

async function* textOf(path: string, onBytes: (bytes: number) => void = () => {}): AsyncGenerator<string> {
  const file = createReadStream(path).on('data', ({ length }) => onBytes(length));
  const decoder = new TextDecoder('utf-8', { fatal: true });
  for await (const chunk of path.endsWith('.gz') ? pipeline(file, createGunzip(), readerSeesIt) : file)
    yield decoder.decode(chunk, { stream: true });
}

async function startsLikeHar(path: string): Promise<boolean> {
  if (/\.har(\.gz)?$/i.test(path)) return true;
  for await (const start of textOf(path)) return /^\s*\{\s*"log"\s*:\s*\{/.test(start);
  return false;
}

async function* readLines(path: string, text: AsyncIterable<string>): AsyncGenerator<Entry> {
  let number = 0;
  const lines = split(/\r\n|\n|\r(?=[^\n])/, { maxLength: MAX_LINE_CHARACTERS });
  for await (const line of pipeline(text, lines, readerSeesIt)) {
    const place = `${path}:${++number}`;
    if (!String(line).trim()) continue;
    const json = parseOrNothing(String(line));
    yield json === undefined
      ? { place, problem: 'it is not valid JSON. Each line must hold one whole request' }
      : entryOf(place, json);
  }
}
