import { randomUUID } from 'node:crypto';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Links } from '../links.ts';

export interface Upload {
  readonly key: string;
  readonly contentType: string;
  readonly bytes: number;
  readonly seconds: number;
}

/** Files by key. Keys are made by the gateway, of letters, digits, `-`, `_`, `.` and `/`. */
export interface Storage {
  /** Writes atomically: a reader never sees part of a file. */
  write(key: string, content: Buffer | Readable, bytes: number): Promise<void>;
  /** Undefined if there is no such file. */
  read(key: string): Promise<{ content: Readable; bytes: number } | undefined>;
  /** Succeeds even if there is no such file. */
  delete(key: string): Promise<void>;
  /** A URL that accepts a PUT of exactly the given content type and size, for `seconds`. */
  uploadUrl(upload: Upload): Promise<string>;
}

/** Files in a folder. Uploads come through the gateway, by signed links. */
export function folderStorage(folder: string, links: Links): Storage {
  return {
    async write(key, content) {
      const path = join(folder, key);
      const draft = `${path}.${randomUUID()}.part`;
      await mkdir(dirname(path), { recursive: true });
      try {
        await writeFile(draft, content, { flush: true });
        await rename(draft, path);
      } finally {
        await rm(draft, { force: true });
      }
    },
    async read(key) {
      const file = await open(join(folder, key)).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOENT') throw error;
      });
      return file ? { bytes: (await file.stat()).size, content: file.createReadStream() } : undefined;
    },
    delete: (key) => rm(join(folder, key), { force: true }),
    uploadUrl: async ({ key, contentType, bytes, seconds }) =>
      links.signed(`/${key}`, seconds, { type: contentType, bytes: String(bytes) }),
  };
}
