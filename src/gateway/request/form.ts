import { Readable } from 'node:stream';
import { Busboy } from '@fastify/busboy';
import { z } from 'zod';
import { RefusalError } from '../../cost-limit/index.ts';
import { badRequest, tooLarge } from '../../http/bodies.ts';
import { messageOf } from '../../platform/errors.ts';
import { isRecord } from '../../utils/is-record.ts';

const MAX_FILES = 200;
const SHAPE =
  'An upload must have the field "operations", then "map", and then the files that the map names.';
/** A file may stand only for a variable. Anywhere else, it could change what runs. */
const fileMap = z.record(z.string(), z.array(z.string().regex(/^(\d+\.)?variables(\.\w+)+$/)));

interface FormFile {
  readonly name: string;
  readonly file: Readable;
  readonly filename: string;
  readonly type: string;
}

type Part =
  | FormFile
  | { readonly name: string; readonly text: string; readonly isCut: boolean; readonly file?: undefined };

/** A request in the GraphQL multipart format, read as far as its first file. */
export interface Form {
  readonly operations: string;
  /** The variables that each file stands for, by the name of its field. */
  readonly map: ReadonlyMap<string, readonly string[]>;
  /** Puts a text in place of each null that stands for a file, so that the variables can be checked. */
  fillIn(operations: unknown): void;
  /** Reads the rest of the form. Throws a `RefusalError` at any part that the map does not name. */
  files(): AsyncIterable<FormFile>;
}

/** Throws a `RefusalError`. */
export async function readForm(body: Readable, contentType: string, maxFieldBytes: number): Promise<Form> {
  const parts = partsOf(body, contentType, maxFieldBytes);
  async function field(name: string): Promise<string> {
    const { value: part } = await parts.next();
    if (!part || part.file || part.name !== name) throw badRequest(SHAPE);
    if (part.isCut) throw tooLarge(`"${name}"`, maxFieldBytes);
    return part.text;
  }
  const [operations, map] = [await field('operations'), parseMap(await field('map'))];
  return {
    operations,
    map,
    fillIn(json) {
      for (const path of [...map.values()].flat()) fillIn(json, path.split('.'));
    },
    async *files() {
      const awaited = new Set(map.keys());
      for await (const part of parts) {
        if (!part.file || !awaited.delete(part.name)) throw badRequest(SHAPE);
        yield part;
      }
    },
  };
}

async function* partsOf(
  body: Readable,
  contentType: string,
  fieldSize: number,
): AsyncGenerator<Part, undefined> {
  const parts = new Readable({ objectMode: true, read() {} }).on('error', () => {});
  try {
    // A third field is already a mistake, so no more are kept.
    const limits = { fieldSize, fields: 3, files: MAX_FILES };
    const parser = new Busboy({ headers: { 'content-type': contentType }, preservePath: true, limits });
    let latest: Readable | undefined;
    const fail = (error: unknown) => {
      latest?.destroy(badRequest(messageOf(error)));
      parts.push(
        error instanceof RefusalError ? error : badRequest(`The upload cannot be read: ${messageOf(error)}.`),
      );
    };
    parser
      .on('field', (name, text, _, isCut) => parts.push({ name, text, isCut }))
      .on('file', (name, file, filename, _, type) => {
        latest = file.on('error', () => {});
        parts.push({ name, file, filename: filename ?? '', type });
      })
      .on('filesLimit', () => fail(`it has over ${MAX_FILES} files`))
      .on('finish', () => parts.push(null))
      .on('error', fail);
    body.on('error', fail).pipe(parser);
  } catch (error) {
    throw badRequest(`The upload cannot be read: ${messageOf(error)}.`);
  }
  for await (const part of parts) {
    if (part instanceof RefusalError) throw part;
    yield part;
  }
}

function parseMap(text: string): Form['map'] {
  try {
    return new Map(Object.entries(fileMap.parse(JSON.parse(text))));
  } catch {
    throw badRequest('"map" must give each file a list of variables, as in { "0": ["variables.file"] }.');
  }
}

function fillIn(json: unknown, path: readonly string[]): void {
  let holder = json;
  for (const [at, key] of path.entries()) {
    if (!(isRecord(holder) || Array.isArray(holder)) || !Object.hasOwn(holder, key)) break;
    const value: unknown = Reflect.get(holder, key);
    if (at === path.length - 1 && value === null) return void Reflect.set(holder, key, 'a file');
    holder = value;
  }
  throw badRequest('Each path in "map" must lead to a null in the variables.');
}
