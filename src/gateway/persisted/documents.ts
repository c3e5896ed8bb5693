import { z } from 'zod';
import { type GatewayClient, runsTrustedOnly } from '../../control-plane/clients/payers.ts';
import { payerIdOf, type Refusal, RefusalError, rejected } from '../../cost-limit/index.ts';
import { badRequest } from '../../http/bodies.ts';
import { sha256 } from '../../platform/secrets.ts';
import type { Documents } from '../documents.ts';
import type { RequestParams } from '../request/params.ts';
import type { AutomaticStore } from './automatic-store.ts';
import type { TrustedDocuments } from './trusted.ts';

const SHA256_HEX = /^[\da-f]{64}$/;
const persistedQuery = z.object({ version: z.literal(1), sha256Hash: z.string().min(1) });

const NOT_TRUSTED: Refusal = {
  ...rejected('PERSISTED_QUERY_REQUIRED', 'This plan runs only trusted documents. Send a "documentId".'),
  isWaivable: true,
};

export interface FoundDocument {
  readonly text: string;
  /** Stores a new automatic query. Call it only once the text has validated and been paid for. */
  readonly register?: (() => Promise<void>) | undefined;
  /** Set if the client's plan does not allow the text. */
  readonly refusal?: Refusal;
}

export function isPersisted({ documentId, extensions }: RequestParams): boolean {
  return Boolean(documentId) || extensions?.persistedQuery != null;
}

/** Finds the text of a trusted document or an automatic persisted query, and applies a plan's `persistedOnly`. */
export function persistedDocuments(
  trusted: TrustedDocuments,
  automatic: AutomaticStore,
  documents: Documents,
) {
  /** Throws a `RefusalError` for a document that is unknown. */
  async function find(
    { query, documentId, extensions }: RequestParams,
    client: GatewayClient,
  ): Promise<FoundDocument> {
    if (documentId) {
      if (query) throw badRequest('Send "documentId" or "query", but not both.');
      return { text: trusted.find(documentId) ?? throwNotFound() };
    }
    const matchTrusted = (text: string) => trusted.match(text, () => documents.parseIfValid(client, text));
    const name = automaticName(extensions?.persistedQuery);
    const trustedText = name && trusted.find(name);
    if (trustedText && (!query || query === trustedText)) return { text: trustedText };

    const hash = name?.toLowerCase();
    if (query && hash && hash !== sha256(query)) {
      // Over a WebSocket, Apollo Client sends its own text along with the manifest's id.
      if (trustedText && matchTrusted(query) === trustedText) return { text: trustedText };
      const message = '"sha256Hash" must be the SHA-256 of "query", in hex.';
      throw new RefusalError(rejected('PERSISTED_QUERY_HASH_MISMATCH', message));
    }
    const text = query || (await registeredText(hash));
    const register =
      query && hash ? () => automatic.set(hash, text, payerIdOf(client)).catch(() => {}) : undefined;
    if (!runsTrustedOnly(client)) return { text, register };
    // The manifest's text runs, and never the client's.
    const matched = matchTrusted(text);
    return matched ? { text: matched, register } : { text, register, refusal: NOT_TRUSTED };
  }

  /** The store is only a cache. If it fails, the client sends the text again. */
  async function registeredText(hash: string | undefined): Promise<string> {
    if (!hash) throw badRequest('The request needs a "query" or a "documentId".');
    return (SHA256_HEX.test(hash) && (await automatic.get(hash).catch(() => {}))) || throwNotFound();
  }

  const isNeeded = (params: RequestParams, client: GatewayClient) =>
    !params.query || isPersisted(params) || runsTrustedOnly(client);
  return { find, isNeeded };
}

function automaticName(extension: unknown): string | undefined {
  if (extension == null) return undefined;
  const { data } = persistedQuery.safeParse(extension);
  if (data) return data.sha256Hash;
  throw badRequest('"extensions.persistedQuery" must be { "version": 1, "sha256Hash": "<hex>" }.');
}

/** urql recognises a miss by this exact message. */
function throwNotFound(): never {
  throw new RefusalError(rejected('PERSISTED_QUERY_NOT_FOUND', 'PersistedQueryNotFound'));
}
