import { type ExecutionResult, type GraphQLError, OperationTypeNode } from 'graphql';
import { Account, type AccountOptions } from './account.ts';
import { type Client, payersOf } from './client.ts';
import type { Effort } from './effort.ts';
import { type FieldLimits, windowsOf } from './field-limits.ts';
import type { InFlight } from './in-flight.ts';
import { actualCost } from './pricing/actual-cost.ts';
import type { Operation } from './pricing/operation.ts';
import { type Findings, type Receipt, receiptFor } from './receipt.ts';
import { Refusal, refusal, statusOf } from './refusal.ts';
import type { Claim, MeteredRequest, Quote, Steps } from './steps.ts';
import type { Tariff } from './tariff.ts';

export interface Meter extends AccountOptions {
  readonly tariff: Tariff;
  readonly fieldLimits: FieldLimits;
  readonly inFlight: InFlight;
  readonly effort: Effort;
}

/** Identify the client, find the document, check limits, price, reserve, execute, settle, report. */
export async function meterRequest<C extends Client>(
  meter: Meter,
  request: MeteredRequest,
  steps: Steps<C>,
): Promise<Receipt<C>> {
  const client = await steps.identify();
  const account = new Account(client, meter);
  const claimKey = steps.idempotencyFor(client);
  const known: Findings = { idempotency: claimKey !== undefined };
  const refuse = (refused: Refusal) => account.refuse(refused);

  async function serve(): Promise<ExecutionResult> {
    known.costMode = costModeOf(request);
    const { text, onPaid } = await steps.findDocument(client);
    const quote = await meter.effort.spend(payersOf(client)[0].id, () => quoteFor(text), refuse);
    const claim = known.costMode === 'estimate' ? { replay: { data: null } } : await claimKey?.(quote);
    if (claim && 'replay' in claim) {
      await account.reserveMinimum();
      await onPaid?.();
      return claim.replay;
    }

    const { document, price } = quote;
    const budget = await account
      .reserve(price.requested, windowsOf(price.plan, meter.fieldLimits))
      .catch(async (error) => {
        await claim?.release();
        throw error;
      });
    let result: ExecutionResult | undefined;
    try {
      await onPaid?.();
      result = await steps.execute({ client, text, document, requestedCost: price.requested, budget });
    } finally {
      if (claim) await closeClaim(claim, result);
    }
    known.actual = actualCost(price, result.data);
    account.settle(finalCharge(price.requested, known.actual, result, request));
    return result;
  }

  function quoteFor(text: string): Quote {
    const document = meter.tariff.read(text);
    known.operation = meter.tariff.select(document, request);
    assertOperationAllowed(known.operation, request);
    known.price = meter.tariff.price(known.operation, { onMissingSize: refuse });
    return { text, document, operation: known.operation, price: known.price };
  }

  try {
    if (client.refusal) throw client.refusal;
    const result = await meter.inFlight.within(client, serve);
    return receiptFor(client, account, known, result);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const refused = await account.answerFor(error);
    return receiptFor(client, account, known, refused);
  }
}

/** Meters a request that was refused before it could be read as GraphQL. */
export async function meterRefusal<C extends Client>(
  options: AccountOptions,
  client: C,
  unreadable: Refusal,
  known: Findings,
): Promise<Receipt<C>> {
  const account = new Account(client, options);
  const refused = await account.answerFor(client.refusal ?? unreadable);
  return receiptFor(client, account, known, refused);
}

function finalCharge(
  requested: number,
  actual: number,
  result: ExecutionResult,
  { signal }: MeteredRequest,
): number {
  if (isOutage(result)) return 0;
  // A failure can null a costly result after the work is done, and so can hanging up.
  return result.errors?.length || signal.aborted ? Math.max(actual, requested) : actual;
}

function closeClaim(claim: Claim, result: ExecutionResult | undefined): Promise<void> {
  if (!result || isOutage(result)) return claim.finish(undefined);
  return wasOnlyThrottled(result) ? claim.release() : claim.finish(result);
}

/** Every root field told the client to wait, as a password check may. */
function wasOnlyThrottled({ data, errors = [] }: ExecutionResult): boolean {
  const isThrottle = (error: GraphQLError) => statusOf(error) === 429 && error.path?.length === 1;
  return errors.length > 0 && errors.every(isThrottle) && errors.length === Object.keys(data ?? {}).length;
}

function isOutage({ errors }: ExecutionResult): boolean {
  return errors?.some((error) => statusOf(error) === 503) ?? false;
}

function costModeOf({ costMode }: MeteredRequest): Findings['costMode'] {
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
