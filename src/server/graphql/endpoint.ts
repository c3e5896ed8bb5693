import type { ExecutionResult } from 'graphql';
import { createYoga, type Plugin, processRegularResult, type YogaServerOptions } from 'graphql-yoga';
import { isStream } from '../../cost-limit/index.ts';
import type { Logger } from '../../platform/log.ts';
import type { Call, Exchange, Route } from '../http/exchange.ts';
import { logHiddenCauses, masked } from './masking.ts';
import { type RequestParams, readParams } from './params.ts';
import { sendResult } from './respond.ts';

export interface ServerContext {
  readonly call: Call;
  /** Unless the operation came over a socket. */
  readonly exchange?: Exchange;
}

export interface EndpointOptions {
  /** A schema for Yoga to run, or plugins that run operations themselves. */
  readonly serves: Pick<YogaServerOptions<ServerContext, object>, 'schema' | 'context' | 'plugins'>;
  readonly maxBodyBytes: number;
  readonly log: Logger;
}

export interface Endpoint {
  readonly route: Route;
  /** Runs an operation that did not come by HTTP. */
  run(call: Call, params: RequestParams): Promise<ExecutionResult | AsyncIterable<ExecutionResult>>;
}

/** Yoga, without the parts that the router or the meter does for it. */
export function graphqlEndpoint({ serves, maxBodyBytes, log }: EndpointOptions): Endpoint {
  const transport: Plugin<object, ServerContext> = {
    async onRequestParse({ serverContext: { exchange }, setRequestParser }) {
      const params = exchange && (await readParams(exchange, maxBodyBytes));
      if (params) setRequestParser(() => params);
    },

    onExecutionResult({ request, result }) {
      if (!result || !isStream(result)) return;
      // Left to choose, Yoga prefers multipart, and lets a shared cache keep the stream.
      request.headers.set('accept', 'text/event-stream');
      Object.assign(Object(result).extensions.http.headers, {
        'Cache-Control': 'private, no-store',
        'X-Accel-Buffering': 'no',
      });
    },

    onResultProcess({ result, resultProcessor, setResultProcessor, serverContext: { exchange } }) {
      if (!exchange || isStream(result) || Array.isArray(result)) return;
      logHiddenCauses(result, exchange, log);
      // With no processor, the request has run by now, and its answer is worth more than a 406.
      if (resultProcessor && resultProcessor !== processRegularResult) return;
      sendResult(exchange, result);
      setResultProcessor(() => alreadySent, 'application/json');
    },
  };

  const yoga = createYoga<ServerContext>({
    ...serves,
    plugins: [...(serves.plugins ?? []), transport],
    extraParamNames: ['documentId'],
    maskedErrors: { maskError: masked },
    cors: false,
    graphiql: false,
    landingPage: false,
    logging: false,
    maxRequestBodySize: false,
    multipart: false,
    parserAndValidationCache: false,
  });
  // Yoga is a Proxy, which binds a method each time that it is read.
  const { handle, getResultForParams, graphqlEndpoint: path, fetchAPI } = yoga;
  const alreadySent = new fetchAPI.Response();

  return {
    async route(exchange) {
      // The router has matched the path and kept the query string. Yoga would route by both again.
      exchange.req.url = path;
      await handle(exchange.req, exchange.res, { call: exchange, exchange });
    },

    async run(call, params) {
      const request = new fetchAPI.Request(`http://localhost${path}`, { method: 'POST' });
      const running = async () => getResultForParams({ params, request }, { call });
      const result = (await running().catch((error: unknown) => ({ errors: [masked(error)] }))) ?? {};
      if (!isStream(result)) logHiddenCauses(result, call, log);
      return result;
    },
  };
}
