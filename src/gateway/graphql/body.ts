import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import type { GraphQLError } from 'graphql';
import readRawBody from 'raw-body';
import { httpError, RefusalError, rejected } from '../../cost-limit/index.ts';
import { declaredBytes, SMALL_BODY_BYTES } from '../../http/bodies.ts';
import { messageOf } from '../../platform/errors.ts';
import { asRecord } from '../../utils/is-record.ts';

const JSON_IN_UTF8 = /^application\/json\s*(;\s*charset="?utf-?8"?\s*)?;?$/i;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Accounts for one body that is not small. Its methods throw a `RefusalError` to stop the reading. */
export interface LargeBody {
  /** Called before more than a small body has been read, with the most that it can come to. */
  admit(maxBytes: number): Promise<void>;
  /** Called however the reading ends. */
  close(bytesRead: number): Promise<void>;
}

/** Reads the body of a POST. */
export const readBody: typeof readJsonText = (req, ...limits) =>
  req.method === 'POST' ? readJsonText(req, ...limits) : Promise.resolve({});

/** Reads a body, up to the limit. Only JSON is taken, which a page on another site cannot send unasked. */
export async function readJsonText(
  req: IncomingMessage,
  limit: number,
  largeBody?: () => LargeBody,
): Promise<{ body?: string; error?: GraphQLError }> {
  const { 'content-type': type = '', 'content-encoding': encoding = 'identity' } = req.headers;
  if (!JSON_IN_UTF8.test(type) || encoding !== 'identity') {
    const message = 'Send uncompressed JSON in UTF-8, with "Content-Type: application/json".';
    return { error: httpError(rejected('BAD_REQUEST', message), { status: 415 }) };
  }
  // Yoga knows only this spelling.
  req.headers['content-type'] = 'application/json';
  const length = declaredBytes(req);
  const isSmall = length !== undefined && length <= SMALL_BODY_BYTES;
  const source =
    isSmall || !largeBody || (length ?? 0) > limit
      ? req
      : Readable.from(admitted(req, length, limit, largeBody()), { objectMode: false });
  try {
    return { body: utf8.decode(await readRawBody(source, { limit, length })) };
  } catch (error) {
    if (source !== req) source.on('error', () => {}).destroy();
    if (error instanceof RefusalError) return { error: httpError(error.refusal) };
    const refusal =
      asRecord(error).type === 'entity.too.large'
        ? rejected('REQUEST_TOO_LARGE', `The body is larger than the limit of ${limit} bytes.`)
        : rejected('BAD_REQUEST', `The body cannot be read: ${messageOf(error)}.`);
    return { error: httpError(refusal) };
  }
}

/** A body with no declared length counts as small until it proves not to be. */
async function* admitted(req: IncomingMessage, length: number | undefined, limit: number, body: LargeBody) {
  let bytes = 0;
  try {
    let admission = length === undefined ? undefined : body.admit(length);
    await admission;
    for await (const chunk of req.iterator({ destroyOnReturn: false })) {
      bytes += Buffer.byteLength(chunk);
      if (bytes > SMALL_BODY_BYTES) admission ??= body.admit(limit);
      await admission;
      yield chunk;
      // The reader has refused it by now. A further chunk might never come, and the room would stay taken.
      if (bytes > limit) return;
    }
  } finally {
    await body.close(bytes);
  }
}
