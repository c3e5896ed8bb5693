import { z } from 'zod';
import { RefusalError, rejected } from '../../cost-limit/index.ts';
import { badRequest, parseJson } from '../../http/bodies.ts';
import { objectOf } from '../../utils/exact-json.ts';
import { isRecord } from '../../utils/is-record.ts';
import { isNestedTooDeeply, MAX_NESTING } from '../../utils/nesting.ts';

const text = z.string('must be a string').nullish();
/** PHP writes an empty object as `[]`. */
const object = z
  .custom<Record<string, unknown> | []>(
    (value) => isRecord(value) || (Array.isArray(value) && value.length === 0),
    'must be an object',
  )
  .nullish();

/** Any other parameter is ignored. */
const paramsSchema = z.object(
  { query: text, operationName: text, variables: object, extensions: object, documentId: text, doc_id: text },
  'must be an object',
);

export interface RequestParams {
  query?: string | undefined;
  operationName?: string | undefined;
  variables?: Record<string, unknown> | undefined;
  extensions?: Record<string, unknown> | undefined;
  documentId?: string | undefined;
}

const NAME = /^[_A-Za-z]\w*$/;
const FIRST_OPERATION = /^(?:[\s,]|#.*[\r\n])*(?:query|mutation|subscription)\s+([_A-Za-z]\w*)/;
/** A request that is refused has paid for no work, so only the start of its document is read. */
const MAX_CHARACTERS = 1000;

/** Throws a `RefusalError`. */
export function checkParams(given: unknown): RequestParams {
  const { data: params, error } = paramsSchema.safeParse(given);
  if (!params) {
    const [issue] = error.issues;
    throw badRequest(`${issue?.path[0] ? `"${String(issue.path[0])}"` : 'The request'} ${issue?.message}.`);
  }
  if (isNestedTooDeeply(params.variables)) {
    const message = `"variables" is nested more than ${MAX_NESTING} levels deep.`;
    throw new RefusalError(rejected('GRAPHQL_VALIDATION_FAILED', message));
  }
  return {
    query: params.query ?? undefined,
    operationName: params.operationName || undefined,
    variables: isRecord(params.variables) ? params.variables : undefined,
    extensions: isRecord(params.extensions) ? params.extensions : undefined,
    documentId: params.documentId ?? params.doc_id ?? undefined,
  };
}

/** The JSON that a POST of the same parameters would have. Of a repeated one, the first counts. */
export function jsonOfQueryString(queryString: string): string | undefined {
  const search = new URLSearchParams(queryString);
  const members = Object.entries(paramsSchema.shape).flatMap(([name, type]): [string, string][] => {
    const value = search.get(name);
    if (!value) return [];
    if (type === text) return [[name, JSON.stringify(value)]];
    parseJson(value, '"variables" or "extensions"');
    return [[name, value]];
  });
  return members.length > 0 ? objectOf(members) : undefined;
}

/** The operation's name, for a request that was refused before the meter read its document. */
export function requestedName(operationName: string | undefined, document: string): string | undefined {
  return operationName === undefined
    ? FIRST_OPERATION.exec(document.slice(0, MAX_CHARACTERS))?.[1]
    : NAME.exec(operationName.slice(0, MAX_CHARACTERS))?.[0];
}
