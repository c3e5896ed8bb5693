import { type ExecutionResult, type GraphQLSchema, specifiedRules } from 'graphql';
import {
  type GraphQLParams,
  isAsyncIterable,
  type Plugin,
  type YogaInitialContext,
  type YogaLogger,
} from 'graphql-yoga';
import type { AccountOptions } from './account.ts';
import { Breaker } from './budget/breaker.ts';
import { type StoreFailureMode, withFailover } from './budget/failover.ts';
import type { BudgetStore } from './budget/store.ts';
import type { Client } from './client.ts';
import { Effort } from './effort.ts';
import { assertRootFields, type FieldLimits } from './field-limits.ts';
import { InFlight } from './in-flight.ts';
import { meterRefusal, meterRequest } from './meter.ts';
import type { Receipt } from './receipt.ts';
import { Refusal, refusal } from './refusal.ts';
import type { Admission, ClaimKey, FoundDocument } from './steps.ts';
import { createTariff, type Tariff, type TariffOptions } from './tariff.ts';

const RULES_ALREADY_CHECKED = new Set<unknown>(specifiedRules);

export interface CostLimitOptions<C extends Client, ServerContext> extends TariffOptions {
  readonly store: BudgetStore;
  readonly identify: (request: Request, serverContext: ServerContext) => C | Promise<C>;
  /** `observe` lets through, for nothing, what a budget would refuse. The default is `enforce`. */
  readonly mode?: 'enforce' | 'observe';
  /** The default is `local`. */
  readonly onStoreFailure?: StoreFailureMode;
  readonly fieldLimits?: FieldLimits;
  /** Finds the text of a persisted document. By default the text is the request's `query`. */
  readonly findDocument?: (params: GraphQLParams, client: C) => FoundDocument | Promise<FoundDocument>;
  /** Called once for each request, served or refused. */
  readonly onReceipt?: (receipt: Receipt<C>, serverContext: ServerContext) => void;
  /** Honours a request's `Idempotency-Key`, for the clients that it returns a function for. */
  readonly idempotency?: (request: Request, client: C) => ClaimKey | undefined;
  /** For a server that shares one with its other uses of the store. By default, outages go to Yoga's log. */
  readonly breaker?: Breaker;
}

/** What the plugin adds to the context, ahead of the server's own context factory. */
export interface CostLimitContext<C extends Client = Client> {
  readonly admission: Admission<C>;
}

/** Prices each request to a Yoga server, and charges it to its client's bucket. */
export function useCostLimit<C extends Client, ServerContext extends object = object>(
  options: CostLimitOptions<C, ServerContext>,
): Plugin<Partial<CostLimitContext<C>>, ServerContext> {
  const { identify, findDocument, idempotency, onReceipt } = options;
  const { mode = 'enforce', onStoreFailure = 'local', fieldLimits = {} } = options;
  let logger: YogaLogger;
  const breaker =
    options.breaker ??
    new Breaker({
      onDown: (error) => logger.error('The budget store is down.', error),
      onUp: () => logger.info('The budget store is back.'),
    });
  const accounts: AccountOptions = {
    store: withFailover(options.store, breaker, onStoreFailure),
    mode,
    onStoreFailure,
  };
  const meter = { ...accounts, fieldLimits, inFlight: new InFlight(), effort: new Effort() };
  const metered = new WeakSet<Request>();
  const tariffs = new WeakMap<GraphQLSchema, Tariff>();
  let schemaFor: (context: YogaInitialContext) => GraphQLSchema;

  function tariffOf(schema: GraphQLSchema): Tariff {
    const tariff = tariffs.get(schema) ?? createTariff(schema, options);
    tariffs.set(schema, tariff);
    return tariff;
  }

  return {
    onYogaInit({ yoga }) {
      schemaFor = (context) => yoga.getEnveloped(context).schema;
      logger = yoga.logger;
    },

    // Reading the prices now makes a mistake in them stop the server as it starts.
    onSchemaChange({ schema }) {
      assertRootFields(schema, fieldLimits);
      tariffOf(schema);
    },

    onParams({ paramsHandler: runInYoga, setParamsHandler }) {
      setParamsHandler(async ({ request, params, context }) => {
        metered.add(request);
        const receipt = await meterRequest<C>(
          { ...meter, tariff: tariffOf(schemaFor(context)) },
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
            idempotencyFor: (client) => idempotency?.(request, client),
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
      const receipt = await meterRefusal(accounts, client, new Refusal(result.errors), {
        idempotency: idempotency?.(request, client) !== undefined,
      });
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
