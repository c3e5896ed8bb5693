/** Strings and comments come first, so that nothing inside them is taken for a token. */
const TOKEN = /"""(?:\\"""|[\s\S])*?"""|"(?:\\.|[^"\\])*"|#.*|@?\w+|[{}()]/g;

export interface OperationHead {
  readonly kind: string;
  readonly name: string | undefined;
}

/** The operation with this name, or else the document's first. It reads only the heads of definitions. */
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
