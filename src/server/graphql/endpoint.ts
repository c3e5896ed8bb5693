import { createYoga, type Plugin, processRegularResult, type YogaServerOptions } from 'graphql-yoga';
import type { Logger } from '../../platform/log.ts';
import type { Exchange, Route } from '../http/exchange.ts';
import { logHiddenCauses, masked } from './masking.ts';
import { readParams } from './params.ts';

export interface ServerContext {
  readonly exchange: Exchange;
}

export interface EndpointOptions {
  /** A schema for Yoga to run, or plugins that run operations themselves. */
  readonly serves: Pick<YogaServerOptions<ServerContext, object>, 'schema' | 'context' | 'plugins'>;
  readonly maxBodyBytes: number;
  readonly log: Logger;
}

/** GraphQL over HTTP: Yoga, without the parts that the router or the meter does for it. */
export function graphqlEndpoint({ serves, maxBodyBytes, log }: EndpointOptions): Route {
  const transport: Plugin<object, ServerContext> = {
    async onRequestParse({ serverContext, setRequestParser }) {
      const params = await readParams(serverContext.exchange, maxBodyBytes);
      setRequestParser(() => params);
    },
    onResultProcess({ result, resultProcessor, setResultProcessor, serverContext }) {
      // The request has run by now, so its answer is worth more than a 406.
      if (!resultProcessor) setResultProcessor(processRegularResult, 'application/json');
      if ('errors' in result) logHiddenCauses(result, serverContext.exchange, log);
    },
  };

  const yoga = createYoga<ServerContext>({
    ...serves,
    plugins: [transport, ...(serves.plugins ?? [])],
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

  return async (exchange) => {
    // The router has matched the path and kept the query string. Yoga would route by both again.
    exchange.req.url = yoga.graphqlEndpoint;
    await yoga.handle(exchange.req, exchange.res, { exchange });
  };
}
