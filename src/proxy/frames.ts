import { parse as parseContentType } from 'content-type';
import { UpstreamFailure } from './upstream-failure.ts';

/** How a streamed response is divided into events or parts. Each character of a frame is one byte. */
export interface Framing {
  readonly end: RegExp;
  readonly longestEnd: number;
  /** Undefined for a comment, a preamble or the like. */
  jsonIn(frame: string): string | undefined;
  withJson(frame: string, json: string): string;
  /** Ends the stream early with a result, after a whole frame. */
  farewell(json: string): string;
}

const DATA_LINE = /(?<=^|[\r\n])data: ?([^\r\n]*)(\r\n|\r|\n)/g;
const PART_BODY = /(?<=\r\n\r\n).+(?=\r\n--)/s;

export const EVENTS: Framing = {
  end: /\r\n\r\n|\n\n|\r\r/,
  longestEnd: 4,
  jsonIn: (frame) => Array.from(frame.matchAll(DATA_LINE), ([, line]) => line).join('\n') || undefined,
  withJson(frame, json) {
    const lines = json.split('\n');
    return frame.replace(DATA_LINE, (_, __, end) =>
      lines
        .splice(0)
        .map((line) => `data: ${line}${end}`)
        .join(''),
    );
  },
  farewell: (json) => `event: next\ndata: ${json}\n\nevent: complete\ndata:\n\n`,
};

function parts(boundary: string): Framing {
  const delimiter = `\r\n--${boundary}`;
  return {
    end: new RegExp(delimiter.replace(/[^\w\r\n]/g, '\\$&')),
    longestEnd: delimiter.length,
    jsonIn: (frame) => PART_BODY.exec(frame)?.[0],
    withJson: (frame, json) =>
      frame
        .replace(PART_BODY, () => json)
        .replace(/(?<=\r\ncontent-length: *)\d+(?=\r\n)/i, String(json.length)),
    // Only a subscription ends early, and this is how Apollo's protocol for those reports it.
    farewell: (json) => `\r\nContent-Type: application/json\r\n\r\n{"payload":${json}}${delimiter}--\r\n`,
  };
}

/** Undefined for a response that is not server-sent events or `multipart/mixed`. */
export function framingOf(contentType: string | string[] | undefined): Framing | undefined {
  if (typeof contentType !== 'string' || contentType.startsWith('application/')) return undefined;
  const { type, parameters } = parseContentType(contentType);
  if (type === 'text/event-stream') return EVENTS;
  return type === 'multipart/mixed' ? parts(parameters.boundary ?? '-') : undefined;
}

/** Yields each frame, with what ends it, as soon as it is whole. Together they hold every byte of the source. */
export async function* framesOf(
  source: AsyncIterable<Buffer>,
  framing: Framing,
  maxBytes: number,
): AsyncGenerator<string> {
  // Only `tail` is searched again, since a frame may come in many chunks.
  let [held, tail] = ['', ''];
  for await (const chunk of source) {
    tail += chunk.toString('latin1');
    for (let end = framing.end.exec(tail); end; end = framing.end.exec(tail)) {
      const length = end.index + end[0].length;
      const frame = held + tail.slice(0, length);
      [held, tail] = ['', tail.slice(length)];
      yield frame;
    }
    held += tail.slice(0, -framing.longestEnd);
    tail = tail.slice(-framing.longestEnd);
    if (held.length > maxBytes) throw UpstreamFailure.tooLarge(maxBytes);
  }
  if (held || tail) yield held + tail;
}
