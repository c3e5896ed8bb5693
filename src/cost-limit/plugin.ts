import { type ExecutionResult, type GraphQLSchema, specifiedRules } from 'graphql';
import { type GraphQLParams, isAsyncIterable, type Plugin, type YogaInitialContext } from 'graphql-yoga';
import type { BudgetStore } from './budget/store.ts';
import type { Client } from './client.ts';
import { type Admission, type FoundDocument, meterRefusal, meterRequest, type Receipt } from './meter.ts';
import { Refusal, refusal } from './refusal.ts';
import { createTariff, type Tariff, type TariffOptions } from './tariff.ts';

const RULES_ALREADY_CHECKED = new Set<unknown>(specifiedRules);

export interface CostLimitOptions<C extends Client, ServerContext> extends TariffOptions {
  readonly store: BudgetStore;
  readonly identify: (request: Request, serverContext: ServerContext) => C | Promise<C>;
  /** Finds the text of a persisted document. By default the text is the request's `query`. */
  readonly findDocument?: (params: GraphQLParams, client: C) => FoundDocument | Promise<FoundDocument>;
  /** Called once for each request, served or refused. */
  readonly onReceipt?: (receipt: Receipt<C>, serverContext: ServerContext) => void;
  readonly onStoreError?: (error: unknown) => void;
}

/** What the plugin adds to the context, ahead of the server's own context factory. */
export interface CostLimitContext<C extends Client = Client> {
  readonly admission: Admission<C>;
}

/** Prices each request to a Yoga server, and charges it to its client's bucket. */
export function useCostLimit<C extends Client, ServerContext extends object = object>(
  options: CostLimitOptions<C, ServerContext>,
): Plugin<Partial<CostLimitContext<C>>, ServerContext> {
  const { store, identify, findDocument, onReceipt } = options;
  const metered = new WeakSet<Request>();
  const tariffs = new WeakMap<GraphQLSchema, Tariff>();
  let schemaFor: (context: YogaInitialContext) => GraphQLSchema;
  let onStoreError: (error: unknown) => void;

  function tariffOf(schema: GraphQLSchema): Tariff {
    const tariff = tariffs.get(schema) ?? createTariff(schema, options);
    tariffs.set(schema, tariff);
    return tariff;
  }

  return {
    onYogaInit({ yoga }) {
      schemaFor = (context) => yoga.getEnveloped(context).schema;
      onStoreError = options.onStoreError ?? ((error) => yoga.logger.error(error));
    },

    // Reading the prices now makes a mistake in them stop the server as it starts.
    onSchemaChange({ schema }) {
      tariffOf(schema);
    },

    onParams({ paramsHandler: runInYoga, setParamsHandler }) {
      setParamsHandler(async ({ request, params, context }) => {
        metered.add(request);
        const receipt = await meterRequest<C>(
          { store, onStoreError, tariff: tariffOf(schemaFor(context)) },
          {
            operationName: params.operationName,
            variables: params.variables,
            costMode: request.headers.get('graphql-cost'),
            readOnly: request.method === 'GET',
            signal: request.signal,
          },
          {
            identify: () => identify(request, context),
            findDocument: (client) => findDocument?.(params, client) ?? { text: params.query ?? '' },
            execute: async (admission) =>
              singleResult(
                await runInYoga({
                  request,
                  params: { ...params, query: admission.text },
                  context: Object.assign(context, { admission }),
                }),
              ),
          },
        );
        onReceipt?.(receipt, context);
        return receipt.result;
      });
    },

    onParse({ context, setParsedDocument }) {
      if (context.admission) setParsedDocument(context.admission.document);
    },

    // The server's other plugins may add rules. The standard ones have run already.
    onValidate({ context, validateFn, setValidationFn }) {
      if (!context.admission) return;
      setValidationFn((schema, document, rules: readonly unknown[] = [], ...rest) => {
        const added = rules.filter((rule) => !RULES_ALREADY_CHECKED.has(rule));
        return added.length > 0 ? validateFn(schema, document, added, ...rest) : [];
      });
    },

    // Yoga refuses a malformed request before it has parameters to hand to the meter.
    async onResultProcess({ request, result, setResult, serverContext }) {
      if (metered.has(request) || !('errors' in result) || !result.errors) return;
      metered.add(request);
      const client = await identify(request, serverContext);
      const receipt = await meterRefusal({ store, onStoreError }, client, new Refusal(result.errors));
      onReceipt?.(receipt, serverContext);
      setResult(receipt.result);
    },
  };
}

async function singleResult(
  result: ExecutionResult | AsyncIterable<ExecutionResult>,
): Promise<ExecutionResult> {
  if (!isAsyncIterable<ExecutionResult>(result)) return result;
  await result[Symbol.asyncIterator]().return?.();
  throw refusal('BAD_REQUEST', 'This endpoint does not stream results. Remove @defer and @stream.');
}
