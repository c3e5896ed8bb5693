import { randomUUID } from 'node:crypto';

/** An escape is a token of its own, because a pattern for a whole string runs out of stack on a long one. */
const TOKEN = /\\.|"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
/** Without a match, every number is a short integer. */
const MAY_CHANGE = /[:,[]\s*(?:-0|-?\d+[.eE]|-?\d{16})/;
/** Starts a string that stands for a number. No outsider can know it. */
const MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** For JSON that is only passed on. A number that JavaScript would change is held as text for `stringifyExact`. */
export function parseExact(json: string): unknown {
  if (!MAY_CHANGE.test(json)) return JSON.parse(json);
  let isInString = false;
  const marked = json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' || String(Number(token)) === token ? token : `"${MARK}${token}"`;
  });
  return JSON.parse(marked);
}

export function stringifyExact(value: object): string {
  return JSON.stringify(value).replace(MARKED_NUMBER, '$1');
}
