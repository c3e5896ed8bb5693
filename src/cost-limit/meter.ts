import { type DocumentNode, type GraphQLSchema, OperationTypeNode } from 'graphql';
import { CircuitBreaker } from '../utils/circuit-breaker.ts';
import { Account, type AccountOptions } from './admission/account.ts';
import { type Budget, budgetOf } from './admission/budget.ts';
import { checkFieldLimits, windowsOf } from './admission/field-limits.ts';
import { FreeAllowance } from './admission/free-allowance.ts';
import { InFlight } from './admission/in-flight.ts';
import { withFailover } from './budget/failover.ts';
import { memoryStore } from './budget/memory-store.ts';
import type { BudgetStore } from './budget/store.ts';
import { assertValidOptions, CREATE_METER, METER_SETTINGS } from './check-options.ts';
import { allowancesOf, type Client, payerIdOf, payersOf } from './client.ts';
import type {
  AdmitRequest,
  MeterOptions,
  MeterSettings,
  PreparedSettings,
  PriceRequest,
  Quote,
  QuoteDecision,
} from './options.ts';
import { type ExplainedField, explainPrice } from './pricing/explain.ts';
import { type Limits, limitsOver } from './pricing/limits.ts';
import { selectOperation } from './pricing/operation.ts';
import { type OnUnknownName, throwUnknownName } from './pricing/price-list-error.ts';
import { Pricer } from './pricing/pricer.ts';
import { type Refusal, RefusalError } from './refusal.ts';
import { logWarning, QuotaWarnings } from './settlement/quota-warnings.ts';
import type { MeterReceipt } from './settlement/receipt.ts';
import { Ticket } from './settlement/ticket.ts';

const ESTIMATE: QuoteDecision = { answer: { data: null } };

/** Creates a meter for any server. It prices a request, admits or refuses it, and settles its cost. */
export function createMeter<C extends Client = Client, Context = void>({
  schema,
  ...options
}: MeterOptions<C, Context> & { readonly schema: GraphQLSchema }): Meter<C, Context> {
  assertValidOptions('createMeter', { schema: schema ?? null, ...options }, CREATE_METER);
  const meter = new Meter(options);
  meter.setSchema(schema);
  return meter;
}

function createPricer(schema: GraphQLSchema, settings: MeterSettings, onUnknownName: OnUnknownName): Pricer {
  checkFieldLimits(schema, settings.fieldLimits ?? {}, onUnknownName);
  return new Pricer(schema, settings, onUnknownName);
}

/** The `context` that its methods take is passed on to `onReceipt`. */
export class Meter<C extends Client = Client, Context = void> {
  readonly limits: Limits;
  /** Bounds the work that a client causes and its points do not pay for. A server adds the work that it does itself. */
  readonly allowance: FreeAllowance;
  #options: MeterOptions<C, Context>;
  #accounts: AccountOptions;
  readonly #sharedStore: BudgetStore;
  readonly #storeWithFallback: BudgetStore;
  readonly #quotaWarnings: QuotaWarnings;
  readonly #inFlight = new InFlight();
  #pricers = new WeakMap<GraphQLSchema, Pricer>();
  #schema: GraphQLSchema | undefined;
  #loggedWarnings: readonly string[] = [];

  constructor(options: MeterOptions<C, Context>) {
    const { store = memoryStore(), mode = 'enforce', logger = console } = options;
    const breaker =
      options.breaker ??
      new CircuitBreaker({
        onDown: (error) => logger.error('The budget store is down.', String(error)),
        onUp: () => logger.info('The budget store is back.'),
      });
    this.limits = limitsOver(options.limits);
    this.allowance = new FreeAllowance(this.limits.freeMsPerSecond, mode === 'enforce');
    this.#options = options;
    this.#quotaWarnings = new QuotaWarnings(logger, options.onQuotaWarning);
    this.#sharedStore = withFailover(store, breaker, 'deny');
    this.#storeWithFallback = withFailover(store, breaker, 'local');
    this.#accounts = this.#accountOptions(options);
  }

  get mode(): AccountOptions['mode'] {
    return this.#accounts.mode;
  }

  /**
   * Checks settings that replace those of the same names. It throws if they do not fit the schema, except for a name
   * that is already being ignored. A commit applies them to new requests, and resets no budget or count.
   */
  prepareSettings(settings: MeterSettings, { ignoreUnknownNames = false } = {}): PreparedSettings {
    assertValidOptions('prepareSettings', settings, METER_SETTINGS);
    const options = { ...this.#options, ...settings };
    const { schema } = this.#pricerFor().priceList;
    const ignored = new Set<string>();
    createPricer(schema, this.#options, (message) => ignored.add(message));
    const pricer = createPricer(
      schema,
      options,
      (message) => ignoreUnknownNames || ignored.has(message) || throwUnknownName(message),
    );
    return {
      parse: (query) => pricer.documents.parse(query),
      commit: () => {
        this.#options = options;
        this.#accounts = this.#accountOptions(options);
        this.#pricers = new WeakMap([[schema, pricer]]);
        this.#logWarnings(pricer);
        // The adapters hold this object.
        Object.assign(this.limits, limitsOver(options.limits));
        this.allowance.configure(this.limits.freeMsPerSecond, this.mode === 'enforce');
      },
    };
  }

  /**
   * Replaces the schema. If a price or a field limit names something that it lacks, this throws and nothing changes.
   * With `ignoreUnknownNames`, that setting is logged and ignored, which suits a server that is already serving.
   */
  setSchema(schema: GraphQLSchema, { ignoreUnknownNames = false } = {}): void {
    this.#pricerFor(schema, ignoreUnknownNames ? this.#logUnknownName : throwUnknownName);
    this.#schema = schema;
  }

  /** Parses and validates a query. Throws a `RefusalError` if it is invalid or too large. */
  parse(query: string): DocumentNode {
    return this.#pricerFor().documents.parse(query);
  }

  /** Prices a request, and charges nothing. Throws a `RefusalError` if it is invalid or past a limit. */
  price(request: PriceRequest): { requestedQueryCost: number; depth: number; fields: ExplainedField[] } {
    const { pricer, operation } = this.#operationOf(request);
    const price = pricer.cachedPrice(operation, request.estimatorContext);
    if (price.refusal) throw new RefusalError(price.refusal);
    return { requestedQueryCost: price.requested, depth: price.plan.depth, fields: explainPrice(price) };
  }

  /** Prices a request and reserves its points. Unless the ticket has a `refusal`, you must settle or abort it. */
  async admit(request: AdmitRequest<C>, context: Context): Promise<Ticket<C>> {
    const { client, costMode } = request;
    const account = new Account(client, this.#accounts);
    const id = payerIdOf(client);
    let release = () => {};
    let operationName: string | undefined;
    let quote: Quote | undefined;
    let decision: QuoteDecision | undefined;
    let refusal: Refusal | undefined;

    const enforce = (refused: Refusal | undefined) => {
      if (refused && account.enforce(refused)) throw new RefusalError(refused);
    };
    try {
      if (client.refusal) throw new RefusalError(client.refusal);
      release = this.#inFlight.enterRequest(client);
      const waiting = this.allowance.wait(id);
      if (waiting) enforce(await waiting);
      quote = this.allowance.measure(id, () => {
        const { pricer, document, operation } = this.#operationOf(request);
        operationName = operation.definition.name?.value;
        const price = pricer.cachedPrice(operation, request.estimatorContext);
        enforce(price.refusal);
        return { document, operation, price };
      });

      decision = costMode === 'estimate' ? ESTIMATE : request.onQuote && (await request.onQuote(quote));
      if (!decision && quote.operation.definition.operation === OperationTypeNode.SUBSCRIPTION) {
        const releaseRequest = release;
        release = this.#inFlight.enterStream(client, this.limits.maxStreams);
        releaseRequest();
      }
      const windows = windowsOf(quote.price.plan, this.#options.fieldLimits);
      refusal =
        decision?.refusal ??
        (await (decision?.answer
          ? account.reserveMinimum()
          : account.reserve(quote.price.requested, windows)));
    } catch (error) {
      if (!(error instanceof RefusalError)) {
        release();
        throw error;
      }
      refusal = error.refusal;
    }
    refusal &&= await account.chargeFor(refusal);
    const admission = { client, account, release, operationName, quote, costMode, refusal };
    return new Ticket(admission, decision?.answer, this.#reporter(context));
  }

  /** Reserves 1 point for work that has no price, such as a cached answer or a route that is not GraphQL. */
  async admitUnpriced(client: C, context: Context): Promise<Ticket<C>> {
    const account = new Account(client, this.#accounts);
    const refusal = await (client.refusal ? account.chargeFor(client.refusal) : account.reserveMinimum());
    return new Ticket({ client, account, refusal }, undefined, this.#reporter(context));
  }

  /** Charges and records a request that the server has refused itself, such as a malformed one. */
  refuse(client: C, refusal: Refusal, context: Context): Promise<Ticket<C>> {
    return this.admitUnpriced({ ...client, refusal: client.refusal ?? refusal }, context);
  }

  /** The refusal that a client would get for any request now, if its budget is empty. It takes nothing. */
  refusalIfEmpty(client: Client): Promise<Refusal | undefined> {
    return new Account(client, this.#accounts).refusalIfEmpty();
  }

  /** What a client has left. It takes nothing, and is undefined while the store is down. */
  async readBudget(client: Client): Promise<Budget | undefined> {
    const payers = payersOf(client);
    const charge = { allowances: allowancesOf(payers), points: 0, windows: [] };
    const reading = await this.#sharedStore.reserve(charge).catch(() => undefined);
    return reading && budgetOf(payers, reading.balances);
  }

  #accountOptions({ mode = 'enforce', onStoreFailure = 'local' }: MeterSettings): AccountOptions {
    const store = onStoreFailure === 'local' ? this.#storeWithFallback : this.#sharedStore;
    return { store, mode, onStoreFailure, quotaWarnings: this.#quotaWarnings };
  }

  #operationOf(request: PriceRequest) {
    const pricer = this.#pricerFor(request.schema);
    const document = request.document
      ? pricer.documents.check(request.document, request.assumeValid)
      : pricer.documents.parse(typeof request.query === 'string' ? request.query : '');
    return { pricer, document, operation: selectOperation(pricer.priceList.schema, document, request) };
  }

  readonly #logUnknownName: OnUnknownName = (message) =>
    (this.#options.logger ?? console).error('A setting of the meter is ignored.', message);

  #pricerFor(schema = this.#schema, onUnknownName = this.#logUnknownName): Pricer {
    if (!schema) throw new Error('The meter has no schema yet.');
    let pricer = this.#pricers.get(schema);
    if (!pricer) {
      pricer = createPricer(schema, this.#options, this.#options.onUnknownName ?? onUnknownName);
      this.#pricers.set(schema, pricer);
      this.#logWarnings(pricer);
    }
    return pricer;
  }

  /** New settings, or a refreshed schema, repeat most of the last warnings. */
  #logWarnings({ priceList: { warnings } }: Pricer): void {
    const { logger = console } = this.#options;
    for (const warning of warnings) if (!this.#loggedWarnings.includes(warning)) logWarning(logger, warning);
    this.#loggedWarnings = warnings;
  }

  /** A request that the meter let through counts as paid, even while the store is down. */
  #settleAllowance({ client, cost: { charged, actualQueryCost }, refusal }: MeterReceipt<C>): void {
    const id = payerIdOf(client);
    if (refusal?.enforced && refusal.kind !== 'unavailable') this.allowance.spendOnRefusal(id);
    else this.allowance.repay(id, Math.max(charged, actualQueryCost ?? 0));
  }

  /** The request has been charged by now, so a hook that fails must not fail it. */
  #reporter(context: Context) {
    const { onReceipt, logger = console } = this.#options;
    return async (receipt: MeterReceipt<C>, quote: Quote | undefined) => {
      this.#settleAllowance(receipt);
      try {
        await onReceipt?.(receipt, context, quote);
      } catch (error) {
        logger.error('onReceipt failed.', error);
      }
    };
  }
}
