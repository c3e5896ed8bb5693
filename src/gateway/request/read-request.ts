import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { parse as parseContentType } from 'content-type';
import { RefusalError, rejected, withHttp } from '../../cost-limit/index.ts';
import { badRequest, declaredBytes, parseJson, readText, SMALL_BODY_BYTES } from '../../http/bodies.ts';
import { codingOf, decoded } from '../../http/compression.ts';
import type { HttpExchange } from '../../http/exchange.ts';
import { itemsOf } from '../../utils/exact-json.ts';
import { type Form, readForm } from './form.ts';
import type { LargeBody } from './large-bodies.ts';
import { jsonOfQueryString } from './params.ts';

const JSON_TYPES = ['application/json', 'application/graphql+json'];

export const UNSUPPORTED_TYPE = withHttp(
  rejected(
    'BAD_REQUEST',
    'Send "Content-Type: application/json" or a multipart form, in UTF-8, uncompressed or as gzip, deflate or br.',
  ),
  { status: 415 },
);
const UNSUPPORTED_METHOD = withHttp(rejected('BAD_REQUEST', 'GraphQL only supports GET and POST requests.'), {
  status: 405,
  headers: { Allow: 'GET, POST' },
});

/** What a request says, as JSON, whichever way it was sent. */
export interface RequestText {
  /** Undefined if it names no operation, as a GET for a page does not. */
  readonly json: string | undefined;
  readonly form?: Form;
}

/** `body` is the request's own or a copy of it. `large` accounts for one that is not small. Throws a `RefusalError`. */
export function readRequest(
  { req, queryString }: HttpExchange,
  body: Readable | Buffer,
  limit: number,
  large: () => LargeBody | undefined,
): RequestText | Promise<RequestText> {
  if (req.method === 'POST') return readPost(req, body, limit, large);
  if (req.method === 'GET' || req.method === 'HEAD') return { json: jsonOfQueryString(queryString) };
  // graphql-sse reserves a stream with a PUT, and ends an operation with a DELETE.
  if (declaredBytes(req) === 0) return { json: undefined };
  throw new RefusalError(UNSUPPORTED_METHOD);
}

async function readPost(
  req: IncomingMessage,
  sent: Readable | Buffer,
  limit: number,
  large: () => LargeBody | undefined,
): Promise<RequestText> {
  const { 'content-type': contentType = '', 'content-encoding': encoding } = req.headers;
  const { type, parameters } = parseContentType(contentType);
  const [isForm, coding] = [type === 'multipart/form-data', codingOf(encoding)];
  const isKnown = (isForm || JSON_TYPES.includes(type)) && /^utf-?8$/i.test(parameters.charset ?? 'utf-8');
  const length = coding ? undefined : declaredBytes(req);
  const isSmall = length !== undefined && length <= SMALL_BODY_BYTES;
  // One that is too large is refused unread.
  if (isKnown && !isForm && (isSmall || (length ?? 0) > limit))
    return { json: await readText(sent, limit, length) };

  const plain = isKnown && decoded(Buffer.isBuffer(sent) ? Readable.from(sent) : sent, coding);
  if (!plain) throw new RefusalError(UNSUPPORTED_TYPE);
  const room = isSmall ? undefined : large();
  // Only the start of a form is held. Its files follow as a stream.
  const body = room?.read(plain, isForm ? Math.min(length ?? limit, limit) : length) ?? plain;
  try {
    const form = isForm ? await readForm(body, contentType, limit) : undefined;
    return { json: form?.operations ?? (await readText(body, limit, length)), form };
  } catch (error) {
    if (body !== sent) body.on('error', () => {}).destroy();
    throw error;
  } finally {
    await room?.close();
  }
}

/** The parameters of each operation, parsed and as they were written. Throws a `RefusalError`. */
export function operationsIn(json: string, form: Form | undefined, maxBatchSize: number) {
  const parsed = parseJson(json, 'The body');
  form?.fillIn(parsed);
  if (!Array.isArray(parsed)) return { isBatch: false, items: [{ given: parsed, json }] };
  if (maxBatchSize === 0) throw badRequest('Batching is not supported.');
  if (parsed.length === 0) throw badRequest('The batch is empty.');
  if (parsed.length > maxBatchSize) {
    const message = `Batching is limited to ${maxBatchSize} operations per request.`;
    throw new RefusalError(withHttp(rejected('BAD_REQUEST', message), { status: 413 }));
  }
  return { isBatch: true, items: itemsOf(json).map((item, at) => ({ given: parsed[at], json: item })) };
}
