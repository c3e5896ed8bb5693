import { type DocumentNode, type ExecutionResult, OperationTypeNode } from 'graphql';
import { Account, type AccountOptions, type Budget, tooCostly } from './account.ts';
import type { Client } from './client.ts';
import { actualCost } from './pricing/actual-cost.ts';
import { explainPrice } from './pricing/explain.ts';
import type { Operation, OperationRequest } from './pricing/operation.ts';
import type { Price } from './pricing/price.ts';
import { Refusal, refusal } from './refusal.ts';
import { type CostReport, throttleStatusOf, withReport } from './report.ts';
import type { Tariff } from './tariff.ts';

/** What an estimate costs, and a request that is refused for its own fault. */
const MINIMUM_CHARGE = 1;

export interface MeteredRequest extends OperationRequest {
  /** The `GraphQL-Cost` header. */
  readonly costMode: string | null;
  /** True for a GET, which must not change anything. */
  readonly readOnly: boolean;
  /** Aborted when the client stops waiting. */
  readonly signal: AbortSignal;
}

export interface FoundDocument {
  readonly text: string;
  /** Runs once the text has validated and been paid for. */
  readonly onPaid?: () => Promise<void>;
}

/** A request whose price has been reserved. */
export interface Admission<C extends Client = Client> {
  readonly client: C;
  readonly text: string;
  readonly document: DocumentNode;
  readonly requestedCost: number;
  readonly budget: Budget;
}

export interface Receipt<C extends Client> {
  readonly client: C;
  readonly operationName: string | undefined;
  readonly cost: CostReport;
  /** The response, with the report in it. */
  readonly result: ExecutionResult;
}

/** The steps that the meter does not own. Those after `identify` may throw a `Refusal`. */
export interface Steps<C extends Client> {
  identify(): C | Promise<C>;
  findDocument(client: C): FoundDocument | Promise<FoundDocument>;
  execute(admission: Admission<C>): Promise<ExecutionResult>;
}

export interface Meter extends AccountOptions {
  readonly tariff: Tariff;
}

/** What is known of a request so far, for its report. */
interface Findings {
  mode?: 'estimate' | 'explain' | undefined;
  operation?: Operation;
  price?: Price;
  actual?: number;
}

/** Identify the client, find the document, check limits, price, reserve, execute, settle, report. */
export async function meterRequest<C extends Client>(
  meter: Meter,
  request: MeteredRequest,
  steps: Steps<C>,
): Promise<Receipt<C>> {
  const client = await steps.identify();
  const account = new Account(client, meter);
  const known: Findings = {};
  try {
    if (client.refusal) throw client.refusal;
    known.mode = costModeOf(request);
    const { text, onPaid } = await steps.findDocument(client);
    const document = meter.tariff.read(text);
    known.operation = meter.tariff.select(document, request);
    assertOperationAllowed(known.operation, request);
    known.price = meter.tariff.price(known.operation);

    const requestedCost = known.price.requested;
    const isEstimate = known.mode === 'estimate';
    if (!isEstimate && requestedCost > client.plan.maxQueryCost) {
      throw tooCostly(requestedCost, client.plan.maxQueryCost);
    }
    const budget = await account.reserve(isEstimate ? MINIMUM_CHARGE : requestedCost);
    await onPaid?.();
    if (isEstimate) return report(client, account, known, { data: null });

    const result = await steps.execute({ client, text, document, requestedCost, budget });
    known.actual = actualCost(known.price, result.data);
    // A failure can null a costly result after the work is done, and so can hanging up.
    const earnsRefund = !result.errors?.length && !request.signal.aborted;
    account.settle(earnsRefund ? known.actual : Math.max(known.actual, requestedCost));
    return report(client, account, known, result);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return report(client, account, known, await chargeForRefusal(account, error));
  }
}

/** Meters a request that was refused before it could be read as GraphQL. */
export async function meterRefusal<C extends Client>(
  options: AccountOptions,
  client: C,
  refused: Refusal,
): Promise<Receipt<C>> {
  const account = new Account(client, options);
  return report(client, account, {}, await chargeForRefusal(account, client.refusal ?? refused));
}

async function chargeForRefusal(account: Account, refused: Refusal): Promise<ExecutionResult> {
  try {
    const isRequestsFault = refused.code !== 'SERVICE_UNAVAILABLE';
    if (isRequestsFault && !account.hasAskedStore) await account.reserve(MINIMUM_CHARGE);
    return { errors: refused.errors };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { errors: error.errors };
  }
}

function report<C extends Client>(
  client: C,
  { budget, charged }: Account,
  { mode, operation, price, actual }: Findings,
  result: ExecutionResult,
): Receipt<C> {
  const cost: CostReport = {
    requestedQueryCost: price?.requested ?? null,
    actualQueryCost: actual ?? null,
    charged,
    ...(budget && { throttleStatus: throttleStatusOf(budget) }),
    ...(mode && price && charged > 0 && { depth: price.plan.depth, fields: explainPrice(price) }),
  };
  const operationName = operation?.definition.name?.value;
  return { client, operationName, cost, result: withReport(result, cost, budget) };
}

function costModeOf({ costMode }: MeteredRequest): Findings['mode'] {
  const mode = costMode?.toLowerCase() || undefined;
  if (mode === undefined || mode === 'estimate' || mode === 'explain') return mode;
  // Ignoring a misspelt "estimate" would run a mutation that the client only meant to price.
  throw refusal('BAD_REQUEST', 'The GraphQL-Cost header must be "estimate" or "explain".');
}

function assertOperationAllowed({ definition }: Operation, { readOnly }: MeteredRequest): void {
  if (definition.operation === OperationTypeNode.MUTATION && readOnly) {
    throw refusal('BAD_REQUEST', 'Send a mutation by POST.', {
      http: { status: 405, headers: { Allow: 'POST' } },
    });
  }
  if (definition.operation === OperationTypeNode.SUBSCRIPTION) {
    throw refusal('BAD_REQUEST', 'This endpoint does not serve subscriptions.');
  }
}
