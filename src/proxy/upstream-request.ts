import type { IncomingHttpHeaders } from 'node:http';
import { separateOperations } from 'graphql';
import type { Quote } from '../cost-limit/index.ts';
import { parseExact, stringifyExact } from './exact-json.ts';

const ALWAYS_FORWARDED = ['authorization', 'cookie', 'x-api-key', 'idempotency-key', 'user-agent'];
const NEWER_JSON = 'application/graphql-response+json';

export interface Sender {
  readonly headers: IncomingHttpHeaders;
  readonly clientId: string;
  readonly address: string;
  readonly requestId: string;
}

export interface Forwarding {
  readonly forwardHeaders: readonly string[];
  /** A header that holds one of the gateway's own keys stays behind. */
  readonly holdsSecret: (value: string) => boolean;
}

export function upstreamHeaders(
  sender: Sender,
  { forwardHeaders, holdsSecret }: Forwarding,
): Record<string, string> {
  const forwarded = [...ALWAYS_FORWARDED, ...forwardHeaders].flatMap((name) => {
    const value = sender.headers[name]?.toString();
    return value === undefined || holdsSecret(value) ? [] : [[name, value]];
  });
  return {
    ...Object.fromEntries(forwarded),
    // The status of a request error depends on it.
    accept: sender.headers.accept?.includes(NEWER_JSON)
      ? `${NEWER_JSON}, application/json;q=0.9`
      : 'application/json',
    'content-type': 'application/json',
    'x-client-id': sender.clientId,
    'x-forwarded-for': sender.address,
    'x-request-id': sender.requestId,
  };
}

/** Written afresh from what was priced, so that no second key, operation or extension rides along. */
export function upstreamBody(quote: Quote, paramsJson: string): string {
  const { name, variableDefinitions = [] } = quote.operation.definition;
  const given = variableDefinitions.length > 0 ? Object(Object(parseExact(paramsJson)).variables) : {};
  const names = variableDefinitions
    .map(({ variable }) => variable.name.value)
    .filter((name) => Object.hasOwn(given, name));
  return stringifyExact({
    query: operationText(quote),
    operationName: name?.value,
    variables: Object.fromEntries(names.map((name) => [name, given[name]])),
  });
}

/** Other operations become blanks, which keeps the lines and columns of the upstream's errors true. */
function operationText({ text, document, operation: { definition } }: Quote): string {
  if (document.definitions.filter(({ kind }) => kind === definition.kind).length === 1) return text;
  const needed = new Set(separateOperations(document)[definition.name?.value ?? '']?.definitions);
  let [kept, end] = ['', 0];
  for (const { loc } of document.definitions.filter((node) => !needed.has(node))) {
    if (!loc) continue;
    kept += text.slice(end, loc.start) + text.slice(loc.start, loc.end).replace(/[^\r\n]/g, ' ');
    end = loc.end;
  }
  return kept + text.slice(end);
}
