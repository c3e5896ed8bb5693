// These functions work on the text of JSON, because parsing changes a number such as 9007199254740993 or 1.0.
// Each reads the text once.

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** The text of each value in an object, by its key. */
export type Members = Map<string, string>;

/** Takes valid JSON. As in `JSON.parse`, the last of a repeated key counts. Only an object has members. */
export function membersOf(json = '{}'): Members {
  const members: Members = new Map();
  eachMember(json, (key, start, end) => members.set(key, json.slice(start, end).trim()));
  return members;
}

/** Takes a valid JSON object, and replaces or adds one member. Everything else stays as it was written. */
export function withMember(
  json: string,
  key: string,
  write: (written: string | undefined) => string,
): string {
  let span: [start: number, end: number] | undefined;
  let comma = '';
  eachMember(json, (name, start, end) => {
    comma = ',';
    if (name === key) span = [start, end];
  });
  if (span) return json.slice(0, span[0]) + write(json.slice(...span)) + json.slice(span[1]);
  const end = json.lastIndexOf('}');
  return `${json.slice(0, end)}${comma}${JSON.stringify(key)}:${write(undefined)}${json.slice(end)}`;
}

/** Gives each key, and where its value starts and ends. */
function eachMember(json: string, visit: (key: string, start: number, end: number) => void): void {
  if (!json.trimStart().startsWith('{')) return;
  let key: string | undefined;
  let [depth, valueStart] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      const end = closingQuote(json, at);
      key ??= stringAt(json, at, end);
      at = end;
    } else if (depth === 1 && code === COLON) valueStart = at + 1;
    else if (depth === 1 && (code === COMMA || code === CLOSE_OBJECT)) {
      if (key !== undefined) visit(key, valueStart, at);
      key = undefined;
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) depth++;
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth--;
  }
}

/** Takes a valid JSON list, and returns the text of each item. */
export function itemsOf(json: string): string[] {
  const items: string[] = [];
  let [depth, start] = [0, json.indexOf('[') + 1];
  for (let at = start; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(json, at);
    else if (depth === 0 && (code === COMMA || code === CLOSE_LIST)) {
      items.push(json.slice(start, at).trim());
      start = at + 1;
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) depth++;
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth--;
  }
  return items.filter(Boolean);
}

export function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The reverse of `membersOf`. */
export function objectOf(members: Iterable<readonly [key: string, json: string]>): string {
  let written = '';
  for (const [key, json] of members) written += `${written && ','}${JSON.stringify(key)}:${json}`;
  return `{${written}}`;
}

/** JSON that reads the same in any charset, and so can be put inside another text. */
export function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[^ -~]/g,
    (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Takes valid JSON, and keeps only the last of a repeated key, at every depth. Other parsers may take the first. */
export function withoutRepeatedKeys(json: string): string {
  let [kept, from] = ['', 0];
  for (const { start, end } of overriddenMembers(json).sort((a, b) => a.start - b.start)) {
    // It lies inside a member that is already dropped.
    if (start < from) continue;
    kept += json.slice(from, start);
    from = end;
  }
  return kept + json.slice(from);
}

/** From a member's key to the next member's key. */
interface Span {
  readonly start: number;
  end: number;
}

interface OpenObject {
  readonly spans: Map<string, Span>;
  latest: Span;
}

function overriddenMembers(json: string): Span[] {
  const overridden: Span[] = [];
  // An object is undefined until its first key.
  const outer: (OpenObject | undefined)[] = [];
  let object: OpenObject | undefined;
  let [start, end] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      start = at;
      end = closingQuote(json, at);
      at = end;
    } else if (code === OPEN_OBJECT) {
      outer.push(object);
      object = undefined;
    } else if (code === CLOSE_OBJECT) object = outer.pop();
    else if (code === COLON) {
      const [key, span] = [stringAt(json, start, end), { start, end }];
      object ??= { spans: new Map(), latest: span };
      object.latest.end = start;
      object.latest = span;
      const earlier = object.spans.get(key);
      if (earlier) overridden.push(earlier);
      object.spans.set(key, span);
    }
  }
  return overridden;
}

/** The end of the text, if the string is never closed. */
function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function stringAt(json: string, opening: number, closing: number): string {
  const written = json.slice(opening + 1, closing);
  return written.includes('\\') ? String(JSON.parse(json.slice(opening, closing + 1))) : written;
}
