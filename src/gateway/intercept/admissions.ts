import type { IncomingMessage } from 'node:http';
import { GraphQLError } from 'graphql';
import {
  type AdmitRequest,
  type Client,
  type Quote,
  type Refusal,
  refusalOf,
  type Ticket,
} from '../../cost-limit/index.ts';
import { declaredBytes, SMALL_BODY_BYTES } from '../../http/bodies.ts';
import { ConcurrencyCounter } from '../../utils/concurrency-counter.ts';
import { extended } from '../../utils/extended.ts';
import type { GatewayContext } from '../context.ts';
import type { Api } from '../graphql/api.ts';
import { checkParams, type RequestParams } from '../graphql/params.ts';
import { scopeRefusal } from '../scopes.ts';
import type { Services } from '../services.ts';
import { SocketClient } from '../subscriptions/socket-client.ts';

export type Admissions = ReturnType<typeof createAdmissions>;

export interface AdmittedOperation {
  readonly ticket: Ticket;
  /** Undefined if they are malformed. */
  readonly params?: RequestParams;
  /** The document that was priced, which the client may have named by a hash or an id. */
  readonly text?: string;
}

/** The gateway's clients, persisted queries, limits and meter, for an interceptor. */
export function createAdmissions(api: Api, services: Services) {
  const { meter, persisted, contextFor, identify, currentSchema } = api;
  const openSockets = new ConcurrencyCounter();

  return {
    meter,
    contextFor,
    currentSchema,

    /** Checks one operation's parameters, finds its document, and asks the meter. */
    async admit(
      given: unknown,
      context: GatewayContext,
      { costMode, onQuote }: Pick<AdmitRequest, 'costMode' | 'onQuote'> = {},
    ): Promise<AdmittedOperation> {
      const { client } = context.gateway;
      async function decide(quote: Quote) {
        const refusal = scopeRefusal(client.scopes, quote, api.requiredScopes);
        return refusal ? { refusal } : onQuote?.(quote);
      }
      try {
        const params = checkParams(given);
        const found = client.refusal ? undefined : await persisted.find(params, client);
        const { variables, operationName } = params;
        const request = { client, query: found?.text, variables, operationName, costMode, onQuote: decide };
        const ticket = await meter.admit(request, extended(context, { params: request }));
        if (!ticket.refusal) await found?.register?.();
        return { ticket, params, text: found?.text };
      } catch (error) {
        if (!(error instanceof GraphQLError)) throw error;
        return { ticket: await meter.refuse(client, refusalOf([error]), context) };
      }
    },

    /** Runs `read` when the request's body may be read, and counts its bytes. Throws a `RefusalError`. */
    async whileReading<Result>(
      req: IncomingMessage,
      client: Client,
      read: () => Promise<Result>,
    ): Promise<Result> {
      const { maxBodyBytes } = services.policy.limits;
      const bytes = Math.min(declaredBytes(req) ?? maxBodyBytes, maxBodyBytes);
      const body = bytes > SMALL_BODY_BYTES ? api.endpoint.largeBodies?.of(client) : undefined;
      const { socket } = req;
      const [readBefore, bufferedBefore] = [socket.bytesRead, req.readableLength];
      try {
        await body?.admit(bytes);
        return await read();
      } finally {
        await body?.close(socket.bytesRead - readBefore + bufferedBefore);
      }
    },

    /** Calls `end` when the gateway stops, and, given `req`, if its credential is revoked. Returns the way to cancel that. */
    trackStream(req: IncomingMessage | undefined, end: (refusal?: Refusal) => void): () => void {
      return services.streams.track(async () => req && (await identify(req)).refusal, end);
    },

    socketOf: (req: IncomingMessage) => new SocketClient(req, api, services, openSockets),
  };
}
