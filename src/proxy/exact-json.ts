import { randomUUID } from 'node:crypto';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
/** Starts a string that stands for a number. No outsider can know it. */
const MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** For JSON that is only passed on. A number that JavaScript would change is held as text for `stringifyExact`. */
export function parseExact(json: string): unknown {
  return JSON.parse(
    json.replace(STRING_OR_NUMBER, (token) =>
      token.startsWith('"') || String(Number(token)) === token ? token : `"${MARK}${token}"`,
    ),
  );
}

export function stringifyExact(value: object): string {
  return JSON.stringify(value).replace(MARKED_NUMBER, '$1');
}
