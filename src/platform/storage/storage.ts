import type { Readable } from 'node:stream';

export interface Upload {
  readonly key: string;
  readonly contentType: string;
  readonly bytes: number;
  readonly seconds: number;
}

/** Files by key. Keys are made by the gateway, of letters, digits, `-`, `_`, `.` and `/`. */
export interface Storage {
  /** A file is whole or absent, never half written. */
  write(key: string, content: Buffer | Readable, bytes: number): Promise<void>;
  /** Undefined if there is no such file. */
  read(key: string): Promise<{ content: Readable; bytes: number } | undefined>;
  /** A file that is absent is no error. */
  delete(key: string): Promise<void>;
  /** Takes a PUT of exactly that type and size. */
  uploadUrl(upload: Upload): Promise<string>;
}
