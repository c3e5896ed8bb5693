import type { IncomingMessage, ServerResponse } from 'node:http';
import { sendNodeResponse } from '@whatwg-node/server';
import type { DocumentNode, ExecutionResult, GraphQLSchema } from 'graphql';
import { createYoga, type Plugin, processRegularResult, type YogaInitialContext } from 'graphql-yoga';
import { LRUCache } from 'lru-cache';
import {
  type Client,
  type FreeAllowance,
  httpError,
  type Meter,
  payerIdOf,
  rejected,
} from '../../cost-limit/index.ts';
import { declaredBytes, SMALL_BODY_BYTES } from '../../http/bodies.ts';
import { type HttpExchange, notFound } from '../../http/exchange.ts';
import { logMaskedErrors, maskError } from '../../http/masking.ts';
import { documentCacheBounds } from '../../utils/document-cache.ts';
import { extended } from '../../utils/extended.ts';
import { isAsyncIterable } from '../../utils/is-async-iterable.ts';
import type { GatewayRequest } from '../context.ts';
import type { Services } from '../services.ts';
import { EventIds, useEventIds } from '../subscriptions/event-ids.ts';
import { useBatchLimit } from './batch-limit.ts';
import { readBody } from './body.ts';
import { useConditionalGet } from './conditional-get.ts';
import { useStatusOfFailedFields } from './failed-fields.ts';
import { LargeBodies } from './large-bodies.ts';
import { useQValues } from './negotiation.ts';
import { checkParams, parseBody, parseQueryString } from './params.ts';

const PATH = '/graphql';
const NEEDS_PARTS =
  'This result comes in parts. Send "Accept: multipart/mixed" or "Accept: text/event-stream".';

export type Result = ExecutionResult | AsyncIterable<ExecutionResult>;

interface EndpointContext {
  readonly gateway: GatewayRequest & {
    readonly client?: Client;
    readonly body?: string | undefined;
  };
}

/** How an operation came, and where its result goes if that is not an HTTP response. */
interface Transport {
  readonly transport: {
    readonly error?: unknown;
    readonly message?: unknown;
    deliver?(result: Result): void;
  };
}

interface EndpointOptions<Context extends EndpointContext> {
  readonly schema: GraphQLSchema;
  readonly context?:
    | object
    | ((context: YogaInitialContext & Context) => object | Promise<object>)
    | undefined;
  readonly plugins?: readonly object[];
  /** Its free allowance covers reading and parsing a client's request. */
  readonly meter?: Pick<Meter, 'allowance' | 'refusalIfEmpty'>;
  /** Whether a refused client may yet be served, depending on its operation. Its body is then read, if it is small. */
  readonly mayExcuse?: (request: Context['gateway']) => boolean;
}

/** A Yoga server that takes operations by HTTP and from WebSockets, and runs the same plugins on both. */
export function createEndpoint<Context extends EndpointContext>(
  services: Pick<Services, 'policy' | 'onPolicyChange' | 'log'>,
  { schema, context, plugins = [], meter, mayExcuse }: EndpointOptions<Context>,
) {
  const { log } = services;
  const mayServePaths = plugins.some((plugin) => 'onRequest' in plugin);
  const largeBodies = meter && new LargeBodies(meter, services.policy.limits.maxBodyBytes);
  const documentCache = new LRUCache<string, DocumentNode>(documentCacheBounds);
  const errorCache = new LRUCache<string, Error>(documentCacheBounds);
  services.onPolicyChange(({ policy }) => () => {
    largeBodies?.resize(policy.limits.maxBodyBytes);
    // A document that was too large may now fit.
    errorCache.clear();
  });
  const yoga = createYoga<Context & Transport, object>({
    schema,
    context,
    plugins: [
      useParams(meter?.allowance),
      useBatchLimit(() => services.policy.limits.maxBatchSize),
      useQValues(),
      ...plugins,
      useEventIds(),
      useResponses(),
      useConditionalGet(),
      useStatusOfFailedFields(),
      mayServePaths ? useOtherPaths() : {},
    ],
    graphqlEndpoint: PATH,
    multipart: false,
    extraParamNames: ['documentId', 'batchIndex'],
    batching: { limit: Number.POSITIVE_INFINITY },
    // `readBody` has checked the size. Yoga's check pipes the body through a stream, which halves its throughput.
    maxRequestBodySize: false,
    // Yoga's own caches are bounded by their number of entries, and a document may take megabytes.
    parserAndValidationCache: { documentCache, errorCache },
    maskedErrors: { maskError },
    logging: {
      debug() {},
      info: (...parts) => log.info(parts.join(' ')),
      warn: (...parts) => log.warn(parts.join(' ')),
      // Yoga passes the errors that it has masked. Those are logged with their request's id instead.
      error: (...parts) => parts[0] instanceof Error || log.error(parts.join(' ')),
    },
    // The gateway's router serves all of these. No URL ends in a space.
    cors: false,
    graphiql: false,
    landingPage: false,
    healthCheckEndpoint: ' ',
  });
  // Yoga is a Proxy, which binds a method each time that it is read.
  const { handleNodeRequestAndResponse, handleRequest, fetchAPI, dispose } = yoga;

  const handle: (req: IncomingMessage, res: ServerResponse, context: object) => Response | Promise<Response> =
    handleNodeRequestAndResponse;

  return {
    dispose,
    largeBodies,

    async serveHttp({ req, res, queryString }: HttpExchange, { gateway }: Context): Promise<void> {
      const { client } = gateway;
      const { limits } = services.policy;
      const isExcusable = () =>
        mayExcuse?.(gateway) &&
        (req.method === 'GET' || (declaredBytes(req) ?? Number.POSITIVE_INFINITY) <= SMALL_BODY_BYTES);
      const { body, error } =
        client?.refusal && !isExcusable()
          ? { error: httpError(client.refusal) }
          : await readBody(req, limits.maxBodyBytes, client && largeBodies && (() => largeBodies.of(client)));
      req.url = queryString ? `${PATH}?${queryString}` : PATH;
      const context = {
        req,
        res,
        gateway: extended(gateway, { body, eventIds: new EventIds(req) }),
        transport: { error },
      };
      send(await handle(req, res, context), req, res);
    },

    /** Offers a path that the gateway does not serve to the plugins, such as one that exports metrics. */
    async serveOtherPath(exchange: HttpExchange): Promise<void> {
      const { req, res } = exchange;
      const response =
        mayServePaths && (await handle(req, res, { req, res, gateway: exchange, transport: {} }));
      if (!response || response.status === 404) return notFound(exchange);
      send(response, req, res);
    },

    /** Runs the payload of a WebSocket message. `headers` stand for those of a request. */
    async serveMessage(message: unknown, headers: Record<string, string>, context: Context): Promise<Result> {
      const { req, client } = context.gateway;
      let result: Result | undefined;
      const transport = {
        message,
        error: client?.refusal && httpError(client.refusal),
        deliver(delivered: Result) {
          result = delivered;
        },
      };
      const request = new fetchAPI.Request(`http://localhost${PATH}`, {
        method: 'POST',
        // Without a type, a CSRF plugin would take it for a form's post.
        headers: { ...headers, 'content-type': 'application/json' },
      });
      const { status } = await handleRequest(request, { ...context, req, transport });
      return (
        result ?? {
          errors: [httpError(rejected('BAD_REQUEST', `A plugin answered with the status ${status}.`))],
        }
      );
    },
  };
}

function send(response: Response, req: IncomingMessage, res: ServerResponse): void {
  res.statusCode = response.status;
  // This is not awaited, because it never settles if the client has gone.
  sendNodeResponse(response, res, req, true)?.catch(() => res.destroy());
}

/** Ends a request for another path that no plugin answered. Yoga would take any URL that ends in its own path. */
function useOtherPaths(): Plugin<object, EndpointContext> {
  return {
    onRequest({ serverContext: { gateway }, endResponse, fetchAPI }) {
      if (!gateway.client) endResponse(new fetchAPI.Response(null, { status: 404 }));
    },
  };
}

/** Gives Yoga what the transport has read, and checks the parameters that Yoga's parsers return. */
function useParams(allowance: FreeAllowance | undefined): Plugin<object, EndpointContext & Transport> {
  return {
    // The stream has been read, so Yoga gets a request that holds its text.
    onRequest({ request: { url, method, headers, signal }, setRequest, fetchAPI, serverContext }) {
      const { body } = serverContext.gateway;
      if (body !== undefined) setRequest(new fetchAPI.Request(url, { method, headers, signal, body }));
    },

    onRequestParse({
      request,
      requestParser,
      setRequestParser,
      serverContext: {
        gateway: { client },
        transport,
      },
    }) {
      if (transport.error) throw transport.error;
      const setParser = (parse: () => ReturnType<typeof parseBody>) =>
        setRequestParser(allowance && client ? () => allowance.measure(payerIdOf(client), parse) : parse);
      if (transport.deliver) return setParser(() => checkParams(transport.message));
      const parse = request.method === 'GET' ? parseQueryString : parseBody;
      return requestParser && setParser(() => parse(requestParser, request));
    },
  };
}

function useResponses(): Plugin<object, EndpointContext & Transport> {
  return {
    onResultProcess({
      result,
      resultProcessor,
      setResult,
      setResultProcessor,
      serverContext: { gateway, transport },
    }) {
      if (Array.isArray(result)) for (const item of result) logMaskedErrors(item, gateway.log);
      // The parts of a deferred result are charged when the last has been sent.
      else if (isAsyncIterable(result)) gateway.log.holdUntilSet('charged');
      else logMaskedErrors(result, gateway.log);
      const { deliver } = transport;
      if (deliver && !Array.isArray(result)) {
        deliver(result);
        setResultProcessor((_, { Response }) => new Response(), '*/*');
      } else if (isAsyncIterable(result) && resultProcessor === processRegularResult) {
        // The client's q-values exclude every type of stream.
        void result[Symbol.asyncIterator]().return?.();
        setResult(needsParts());
      } else if (!resultProcessor) {
        // The operation has run, so an `Accept` that matches nothing gets JSON and not an empty 406.
        if (isAsyncIterable(result)) setResult(needsParts());
        setResultProcessor(processRegularResult, 'application/json');
      } else if (resultProcessor !== processRegularResult) {
        setResultProcessor(async (...input) => unbuffered(await resultProcessor(...input)), '*/*');
      }
    },
  };
}

function needsParts(): ExecutionResult {
  return { errors: [httpError(rejected('BAD_REQUEST', NEEDS_PARTS), { status: 406 })] };
}

function unbuffered(response: Response): Response {
  response.headers.set('Cache-Control', 'private, no-store');
  response.headers.set('X-Accel-Buffering', 'no');
  return response;
}
