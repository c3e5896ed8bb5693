import { parseJson, recordOf, textOf } from './json.ts';
import { type PriceKey, priceKeyOf } from './price-cache.ts';

/** Strings and comments are matched first, so that braces and words inside them are ignored. */
const TOKEN = /"""(?:\\"""|[\s\S])*?"""|"(?:\\.|[^"\\])*"|#.*|@?\w+|[{}()]/g;

/** The arguments of one `fetch` call, in a form that can be sent more than once. */
export interface PreparedRequest {
  /** Keep this reference: its `signal` stops following the caller's signal once it is garbage collected. */
  readonly request: Request;
  readonly input: RequestInfo | URL;
  readonly init: RequestInit;
  /** The server's origin and the credentials. Requests with the same key share one budget. */
  readonly budgetKey: string;
  readonly priceKey: PriceKey;
  readonly operationName: string | undefined;
  readonly isMutation: boolean;
  readonly isEstimate: boolean;
}

export async function prepareRequest(
  input: RequestInfo | URL,
  init: RequestInit | undefined,
): Promise<PreparedRequest> {
  const request = new Request(input, init);
  const url = new URL(request.url);
  const headers = new Headers(request.headers);
  const isRead = ['GET', 'HEAD', 'OPTIONS'].includes(request.method);
  const body = isRead ? undefined : typeof init?.body === 'string' ? init.body : await request.arrayBuffer();
  const params = body === undefined ? paramsInUrl(url) : paramsInBody(body);

  const query = textOf(params.query);
  const givenName = textOf(params.operationName);
  const operation = query === undefined ? undefined : findOperation(query, givenName);
  const isEstimate = headers.get('graphql-cost')?.toLowerCase() === 'estimate';
  // Without the query text we cannot tell what a POST does, so it is treated as a mutation.
  const isMutation = !isRead && (operation?.kind ?? 'mutation') === 'mutation';
  if (isMutation && !headers.has('idempotency-key')) headers.set('idempotency-key', randomKey());

  const hash = recordOf(recordOf(params.extensions).persistedQuery).sha256Hash;
  const document = hash ?? params.documentId ?? params.doc_id ?? query;
  return {
    request,
    input,
    init: { ...init, headers, body },
    budgetKey: [url.origin, ...credentialsIn(headers)].join(' '),
    priceKey: priceKeyOf([url.origin, url.pathname, document, givenName, isEstimate], params.variables),
    operationName: givenName ?? operation?.name,
    isMutation,
    isEstimate,
  };
}

function paramsInUrl({ searchParams }: URL): Record<string, unknown> {
  return {
    ...Object.fromEntries(searchParams),
    variables: parseJson(searchParams.get('variables')),
    extensions: parseJson(searchParams.get('extensions')),
  };
}

function paramsInBody(body: string | ArrayBuffer): Record<string, unknown> {
  return recordOf(parseJson(typeof body === 'string' ? body : new TextDecoder().decode(body)));
}

/** An API key gives the same result whether it is sent in `X-API-Key` or in `Authorization`. */
function credentialsIn(headers: Headers): Set<string> {
  const sent = [
    headers.get('x-api-key'),
    headers.get('x-shopify-access-token'),
    headers.get('authorization')?.replace(/^Bearer +/i, ''),
  ];
  return new Set(sent.flatMap((credential) => credential || []));
}

/** Does not use `crypto.randomUUID`, which browsers provide only on pages served over HTTPS. */
function randomKey(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

interface OperationHead {
  readonly kind: string;
  readonly name: string | undefined;
}

/** Finds the kind and name of the operation called `name`, or else of the first one. It does not validate. */
export function findOperation(document: string, name: string | undefined): OperationHead | undefined {
  const operations: OperationHead[] = [];
  let words: string[] = [];
  let depth = 0;
  for (const [token] of document.matchAll(TOKEN)) {
    if (token === '{' && depth === 0) {
      const [kind = 'query', name] = words;
      if (kind !== 'fragment') operations.push({ kind, name });
      words = [];
    }
    if (token === '{' || token === '(') depth++;
    else if (token === '}' || token === ')') depth--;
    else if (depth === 0 && /^\w/.test(token)) words.push(token);
  }
  return operations.find((operation) => operation.name === name) ?? operations[0];
}
