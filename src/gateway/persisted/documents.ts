import { type DocumentNode, GraphQLError } from 'graphql';
import { z } from 'zod';
import { type GatewayClient, runsTrustedOnly } from '../../control-plane/clients/identify.ts';
import { type Client, httpError, payerIdOf, RefusalError, rejected } from '../../cost-limit/index.ts';
import { sha256 } from '../../platform/secrets.ts';
import { badRequest, type RequestParams } from '../graphql/params.ts';
import type { AutomaticStore } from './automatic-store.ts';
import type { TrustedDocuments } from './trusted.ts';

const SHA256_HEX = /^[\da-f]{64}$/;
const persistedQuery = z.object({ version: z.literal(1), sha256Hash: z.string().min(1) });

export type PersistedDocuments = ReturnType<typeof persistedDocuments>;

export interface FoundDocument {
  readonly text: string;
  /** Stores a new automatic query. Call it only once the text has validated and been paid for. */
  readonly register: (() => Promise<void>) | undefined;
}

/** Finds the text of a trusted document or an automatic persisted query, and enforces a plan's `persistedOnly`. */
export function persistedDocuments(
  trusted: TrustedDocuments,
  automatic: AutomaticStore,
  parseFor: (client: Client, text: string) => Promise<DocumentNode>,
) {
  async function findDocument({ query, documentId, extensions }: RequestParams, client: GatewayClient) {
    if (documentId) {
      if (query) throw badRequest('Send "documentId" or "query", but not both.');
      return { text: trusted.find(documentId) ?? throwNotFound() };
    }

    const name = automaticName(extensions?.persistedQuery);
    const trustedText = name && trusted.find(name);
    if (trustedText && (!query || query === trustedText)) return { text: trustedText };

    const hash = name?.toLowerCase();
    if (query && hash && hash !== sha256(query)) {
      // Over a WebSocket, Apollo Client sends its own text along with the manifest's id.
      if (trustedText && (await matchTrusted(query, client)) === trustedText) return { text: trustedText };
      const message = '"sha256Hash" must be the SHA-256 of "query", in hex.';
      throw httpError(rejected('PERSISTED_QUERY_HASH_MISMATCH', message));
    }
    const text = query || (await registeredText(hash));
    if (!runsTrustedOnly(client)) return { text, newHash: query && hash };
    // The manifest's text runs, and never the client's.
    const textToRun = await matchTrusted(text, client);
    if (textToRun) return { text, textToRun, newHash: query && hash };
    const message = 'This plan runs only trusted documents. Send a "documentId".';
    throw httpError(rejected('PERSISTED_QUERY_REQUIRED', message));
  }

  /** A text that is too large or does not parse matches nothing. */
  function matchTrusted(text: string, client: Client): Promise<string | undefined> {
    return trusted.match(text, () =>
      parseFor(client, text).catch((error: unknown) => {
        if (error instanceof RefusalError && error.refusal.kind === 'throttled')
          throw httpError(error.refusal);
        if (error instanceof RefusalError || error instanceof GraphQLError) return undefined;
        throw error;
      }),
    );
  }

  /** The store is only a cache. If it fails, the client sends the text again. */
  async function registeredText(hash: string | undefined): Promise<string> {
    if (!hash) throw badRequest('The request needs a "query" or a "documentId".');
    return (SHA256_HEX.test(hash) && (await automatic.get(hash).catch(() => {}))) || throwNotFound();
  }

  return {
    /** Throws a `GraphQLError` for a document that is unknown or not allowed. */
    async find(params: RequestParams, client: GatewayClient): Promise<FoundDocument> {
      const { text, textToRun = text, newHash } = await findDocument(params, client);
      return {
        text: textToRun,
        register: newHash ? () => automatic.set(newHash, text, payerIdOf(client)).catch(() => {}) : undefined,
      };
    },
  };
}

function automaticName(extension: unknown): string | undefined {
  if (extension == null) return undefined;
  const { data } = persistedQuery.safeParse(extension);
  if (data) return data.sha256Hash;
  throw badRequest('"extensions.persistedQuery" must be { "version": 1, "sha256Hash": "<hex>" }.');
}

/** urql recognises a miss by this exact message. */
function throwNotFound(): never {
  throw httpError(rejected('PERSISTED_QUERY_NOT_FOUND', 'PersistedQueryNotFound'));
}
