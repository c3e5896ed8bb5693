import { separateOperations } from 'graphql';
import type { Quote } from '../cost-limit/index.ts';
import type { Operation } from '../gateway/operation.ts';
import { type Members, membersOf, objectOf, withoutRepeatedKeys } from '../utils/exact-json.ts';

/** Servers differ in what they read as an operation, and some ignore case, or read `variables[first]`. */
const MAY_NAME_AN_OPERATION =
  /query|variables|operation|extensions|doc|hash|persisted|^id$|^_method$|[^\w.-]/i;

/**
 * What the upstream gets for an admitted operation. It is rebuilt from what was priced, so no second operation,
 * repeated key or unknown parameter gets through. With `sendsIds`, a document that came by its hash or id goes on that way.
 */
export function pricedMembers(
  { ticket, params, text, json }: Operation,
  sendsIds: boolean,
  operationId?: string,
): Members {
  const written = membersOf(json);
  // Observe mode leaves what it cannot price to the upstream.
  if (!ticket?.quote) return written;
  const alone = operationText(text, ticket.quote);
  const keepsId = sendsIds && alone === text;
  const members: Members = new Map();
  const set = (name: string, value: unknown) => value && members.set(name, JSON.stringify(value));

  set('query', (params.query || !keepsId) && alone);
  set('operationName', params.operationName);
  if (params.variables)
    members.set('variables', declaredVariables(ticket.quote, membersOf(written.get('variables'))));
  set(written.has('documentId') ? 'documentId' : 'doc_id', keepsId && params.documentId);
  if (!params.extensions) return members;

  const extensions = [...membersOf(written.get('extensions'))].filter(
    ([name]) => !MAY_NAME_AN_OPERATION.test(name),
  );
  const { persistedQuery } = params.extensions;
  if (keepsId && !params.documentId && persistedQuery)
    extensions.push(['persistedQuery', JSON.stringify(persistedQuery, ['version', 'sha256Hash'])]);
  if (operationId) extensions.push(['operationId', JSON.stringify(operationId)]);
  return extensions.length > 0 ? members.set('extensions', objectOf(extensions)) : members;
}

/** The client's own parameters that cannot name an operation, and then those of `operation`. */
export function queryStringOf(given: string, operation?: Members): string {
  if (!given && !operation) return '';
  const kept = [...new URLSearchParams(given)].filter(([name]) => !MAY_NAME_AN_OPERATION.test(name));
  for (const [name, json] of operation ?? [])
    kept.push([name, json.startsWith('"') ? String(JSON.parse(json)) : json]);
  return new URLSearchParams(kept).toString();
}

/** Those that the operation declares, with only the last of any repeated key, which is the one that was priced. */
function declaredVariables({ operation: { definition } }: Quote, written: Members): string {
  const declared = new Set(definition.variableDefinitions?.map(({ variable }) => variable.name.value));
  return withoutRepeatedKeys(objectOf([...written].filter(([name]) => declared.has(name))));
}

/** Other operations become blanks, which keeps the lines and columns of the upstream's errors true. */
function operationText(text: string, { document, operation: { definition } }: Quote): string {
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
