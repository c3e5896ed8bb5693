import type { Readable, Transform } from 'node:stream';
import { promisify } from 'node:util';
import zlib from 'node:zlib';

declare module 'zlib' {
  /** From Node 22.15. */
  const createZstdDecompress: (() => Transform) | undefined;
}

/** The default quality is meant for files that are compressed once. */
const QUICK_BROTLI = { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 4 } };

const DECODERS = new Map([
  ['gzip', zlib.createUnzip],
  ['deflate', zlib.createUnzip],
  ['br', zlib.createBrotliDecompress],
  ['zstd', zlib.createZstdDecompress],
]);

export const ENCODERS = new Map<string | undefined, (bytes: Buffer) => Promise<Buffer>>([
  ['gzip', promisify(zlib.gzip)],
  ['deflate', promisify(zlib.deflate)],
  ['br', (bytes) => promisify(zlib.brotliCompress)(bytes, QUICK_BROTLI)],
]);

/** The coding that a `Content-Encoding` names. Yoga writes "none" on its streams. */
export function codingOf(header: string | string[] | undefined): string | undefined {
  const coding = header?.toString().toLowerCase();
  return coding && coding !== 'identity' && coding !== 'none' ? coding : undefined;
}

export function canDecode(coding: string | undefined): boolean {
  return !coding || DECODERS.get(coding) !== undefined;
}

/** Undefined for a coding that cannot be read. Destroying the result leaves `source` open. */
export function decoded(source: Readable, coding: string | undefined): Readable | undefined {
  if (!coding) return source;
  const decoder = DECODERS.get(coding)?.();
  return decoder && source.on('error', (error) => decoder.destroy(error)).pipe(decoder);
}

/** An `Accept-Encoding` with only what can be both read and written here. */
export function knownCodings(accepted: string): string {
  const isKnown = (item: string) => ENCODERS.has(item.replace(/;.*/, '').trim().toLowerCase());
  return accepted.split(',').filter(isKnown).join(',').trim() || 'identity';
}
