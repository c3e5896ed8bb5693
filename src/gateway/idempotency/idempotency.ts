import { type ExecutionResult, type GraphQLError, OperationTypeNode } from 'graphql';
import type { GatewayClient } from '../../control-plane/clients/payers.ts';
import { httpError, type Quote, refusalOf, rejected } from '../../cost-limit/index.ts';
import { extended } from '../../utils/extended.ts';
import type { GatewayContext, Operation } from '../operation.ts';
import type { Claim, Claims } from './claims.ts';

const MAX_KEY_LENGTH = 255;

/** Runs a mutation once for each `Idempotency-Key`, and replays its result. */
export class Idempotency {
  readonly #claims: Claims;
  readonly #mayStoreResult: boolean | ((quote: Quote) => boolean);
  readonly #held = new WeakMap<Operation, Claim>();

  constructor(claims: Claims, mayStoreResult: boolean | ((quote: Quote) => boolean)) {
    this.#claims = claims;
    this.#mayStoreResult = mayStoreResult;
  }

  /** Marks a client whose keys are honoured. */
  offeredTo(client: GatewayClient): GatewayClient {
    const isOffered = this.#mayStoreResult && !client.isAnonymous && !client.isUnverified;
    return isOffered ? extended(client, { idempotency: true }) : client;
  }

  /** The key is claimed before the charge, so that a replay needs only 1 point. */
  onQuote({ quote, context: { gateway: operation } }: { quote: Quote; context: GatewayContext }) {
    const { client, req, text } = operation;
    const header = req.headers['idempotency-key']?.toString();
    if (!client.idempotency || header === undefined) return undefined;
    if (quote.operation.definition.operation !== OperationTypeNode.MUTATION) return undefined;
    if (typeof this.#mayStoreResult === 'function' && !this.#mayStoreResult(quote)) return undefined;
    const others = client.payers.slice(0, -1).map(({ id }) => id);
    const request = { scope: `${others.join('/')} ${client.id}`, key: parseKey(header), text };
    return this.#claims.claim(request, quote).then((claimed) => {
      if ('replay' in claimed) return claimed.replay;
      this.#held.set(operation, claimed);
      return undefined;
    });
  }

  holds(operation: Operation): boolean {
    return this.#held.has(operation);
  }

  /** Stores the result of an operation that has a key, or frees the key if nothing ran. */
  async close(operation: Operation, result: ExecutionResult | undefined): Promise<void> {
    const claim = this.#held.get(operation);
    if (!claim) return;
    this.#held.delete(operation);
    if (!result) return claim.finish(undefined);
    const { data, errors = [] } = result;
    const kindOf = (error: GraphQLError) => refusalOf([error]).kind;
    // A root field that told the client to wait, as a password check may, has done nothing.
    const throttles = errors.filter((error) => kindOf(error) === 'throttled' && error.path?.length === 1);
    const wasOnlyThrottled =
      errors.length > 0 &&
      [errors, Object.keys(data ?? {})].every((list) => list.length === throttles.length);
    if (operation.ticket?.cost.actualQueryCost == null || wasOnlyThrottled) return claim.release();
    return claim.finish(errors.some((error) => kindOf(error) === 'unavailable') ? undefined : result);
  }
}

/** The key may be a quoted string, as the IETF draft has it, or bare, as Stripe has it. */
function parseKey(header: string): string {
  const key = /^"((?:[^"\\]|\\["\\])*)"$/.exec(header)?.[1]?.replace(/\\(.)/g, '$1') ?? header;
  if (key.length > 0 && key.length <= MAX_KEY_LENGTH) return key;
  const message = `Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters. A UUID is a good choice.`;
  throw httpError(rejected('BAD_REQUEST', message));
}
