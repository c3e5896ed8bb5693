import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import type { Form } from '../gateway/request/form.ts';
import { badRequest, tooLarge } from '../http/bodies.ts';

/** Any other name of a file is replaced, since a server could take it for `operations`, or for the end of a header. */
const PLAIN_FIELD_NAME = /^(?!operations|map)\w[\w.[\]-]{0,99}$/i;
/** How much longer than the client's own the head of a file may come out. */
const SLACK_BYTES = 512;

/**
 * A form with these operations, whose files are read as the upstream takes them. A WSGI server reads nothing without
 * a length, and the exact one is known only at the end. So a form that came with a length gets one that is sure to be
 * enough, and line breaks after the last boundary make it up. RFC 2046 has those ignored.
 */
export function writeForm(form: Form, operations: string, sentBytes: number | undefined, maxBytes: number) {
  // The client cannot know it, so no file can hold a part of its own.
  const boundary = randomUUID();
  const head = (name: string, more = '') =>
    `--${boundary}\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n`;
  const fields = [...form.map.keys()];
  const nameOf = (field: string) =>
    PLAIN_FIELD_NAME.test(field) ? field : `file-${boundary}-${fields.indexOf(field)}`;
  const map = JSON.stringify(
    Object.fromEntries([...form.map].map(([field, paths]) => [nameOf(field), paths])),
  );
  const start = Buffer.from(`${head('operations')}${operations}\r\n${head('map')}${map}\r\n`);
  const length = sentBytes && start.length + sentBytes - form.operations.length + SLACK_BYTES * fields.length;

  async function* parts() {
    yield start;
    let fileBytes = 0;
    for await (const { name, file, filename, type } of form.files()) {
      const escaped = filename.replace(/["\\\r\n]/g, encodeURIComponent);
      yield Buffer.from(
        head(nameOf(name), `; filename="${escaped}"\r\nContent-Type: ${type.replace(/[^!-~]/g, '')}`),
      );
      for await (const chunk of file) {
        fileBytes += Buffer.byteLength(chunk);
        if (fileBytes > maxBytes) throw tooLarge('The upload', maxBytes);
        yield chunk;
      }
      yield Buffer.from('\r\n');
    }
    yield Buffer.from(`--${boundary}--\r\n`);
  }

  async function* padded(total: number) {
    let left = total;
    for await (const part of parts()) {
      left -= Buffer.byteLength(part);
      if (left < 0) throw badRequest("A file's name is too long.");
      yield part;
    }
    yield Buffer.alloc(left, '\r\n');
  }

  return {
    type: `multipart/form-data; boundary=${boundary}`,
    length,
    body: Readable.from(length ? padded(length) : parts(), { objectMode: false }),
  };
}
