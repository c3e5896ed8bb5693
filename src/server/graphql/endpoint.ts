import { type GraphQLSchema, locatedError } from 'graphql';
import { createYoga, maskError, type Plugin, processRegularResult, useExtendContext } from 'graphql-yoga';
import { outageError } from '../../cost-limit/index.ts';
import { databaseOutage } from '../../platform/database/outage.ts';
import { messageOf, rootCause } from '../../platform/errors.ts';
import type { Logger } from '../../platform/log.ts';
import type { Exchange, Route } from '../http/exchange.ts';
import { readParams } from './params.ts';

export interface ServerContext {
  readonly exchange: Exchange;
}

/** `Given` is what the plugins add to the context before the resolvers' own is made. */
export interface EndpointOptions<Given extends object> {
  readonly schema: GraphQLSchema;
  readonly plugins: readonly Plugin<object, ServerContext>[];
  readonly context: (given: ServerContext & Given) => object;
  readonly maxBodyBytes: number;
  readonly log: Logger;
}

/** GraphQL over HTTP: Yoga, without the parts that the router or the meter does for it. */
export function graphqlEndpoint<Given extends object>(options: EndpointOptions<Given>): Route {
  const { schema, plugins, context, maxBodyBytes, log } = options;
  const unmasked = new WeakMap<Error, unknown>();

  const transport: Plugin<object, ServerContext> = {
    async onRequestParse({ serverContext, setRequestParser }) {
      const params = await readParams(serverContext.exchange, maxBodyBytes);
      setRequestParser(() => params);
    },
    onResultProcess({ result, resultProcessor, setResultProcessor, serverContext }) {
      // The request has run by now, so its answer is worth more than a 406.
      if (!resultProcessor) setResultProcessor(processRegularResult, 'application/json');
      const errors = ('errors' in result && result.errors) || [];
      for (const cause of new Set(errors.map((error) => unmasked.get(error)))) {
        const { requestId, logLine } = serverContext.exchange;
        if (databaseOutage(cause)) logLine.fields.cause = messageOf(rootCause(cause));
        else if (cause) log.error({ requestId, err: cause }, 'Unexpected error');
      }
    },
  };

  const yoga = createYoga<ServerContext>({
    schema,
    plugins: [transport, ...plugins, useExtendContext(context)],
    extraParamNames: ['documentId'],
    maskedErrors: {
      maskError(error, message) {
        const cause = Object(error).originalError ?? error;
        const outage = databaseOutage(cause);
        const masked = outage
          ? locatedError(outageError(outage), Object(error).nodes, Object(error).path)
          : maskError(error, message, false);
        if (masked !== error) unmasked.set(masked, cause);
        return masked;
      },
    },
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
