import { GraphQLError, type GraphQLSchema } from 'graphql';
import { type Refusal, rejection, rejectionFrom } from '../refusal.ts';
import { Documents, guardStack } from './documents.ts';
import { type Limits, limitsOver } from './limits.ts';
import type { Operation } from './operation.ts';
import { planOperation } from './planner.ts';
import { type Price, pricePlan } from './price.ts';
import { PriceCache } from './price-cache.ts';
import { type PriceList, type PricingOptions, readPriceList } from './price-list.ts';
import type { OnUnknownName } from './price-list-error.ts';
import type { Leniency } from './sizing.ts';

export interface PricerOptions {
  readonly limits?: Partial<Limits>;
  readonly pricing?: PricingOptions;
  /** Whether `__schema` and `__type` are allowed. True by default. */
  readonly introspection?: boolean;
}

/** Prices the operations of one schema. Its methods throw a `RefusalError` for one that is past a limit. */
export class Pricer {
  readonly priceList: PriceList;
  readonly documents: Documents;
  readonly #limits: Limits;
  readonly #cache: PriceCache;

  constructor(
    schema: GraphQLSchema,
    { limits, pricing, introspection = true }: PricerOptions = {},
    onUnknownName?: OnUnknownName,
  ) {
    this.#limits = limitsOver(limits);
    this.priceList = readPriceList(schema, pricing, onUnknownName);
    this.documents = new Documents(schema, this.#limits, introspection);
    this.#cache = new PriceCache(this.priceList);
  }

  /** `context` is given to the estimators. */
  price(operation: Operation, leniency?: Leniency, context?: object): Price {
    const { maxDepth, maxPageSize } = this.#limits;
    const { priceList } = this;
    const sizeRules = { maxPageSize, unboundedSize: priceList.unboundedSize, ...leniency };
    try {
      const plan = guardStack(() => planOperation(priceList, operation, sizeRules));
      const { depth } = plan;
      if (depth > maxDepth) {
        const message = `The operation is ${depth} fields deep, and the limit is ${maxDepth}. Fetch the deeper part separately.`;
        throw rejection('MAX_DEPTH_EXCEEDED', message, { depth, maxDepth });
      }
      return pricePlan(priceList, operation, plan, context);
    } catch (error) {
      // A variable that has a default may be sent as null, which a required argument does not take.
      throw error instanceof GraphQLError ? rejectionFrom('GRAPHQL_VALIDATION_FAILED', [error]) : error;
    }
  }

  cachedPrice(operation: Operation, onMissingSize?: (refusal: Refusal) => void, context?: object): Price {
    const known = this.#cache.get(operation);
    if (known) return known;
    // An estimator may read any argument, or the context.
    let isCacheable = this.priceList.estimators.length === 0;
    const leniency: Leniency = {
      onMissingSize:
        onMissingSize &&
        ((refusal) => {
          // Every request that lacks a size must be reported.
          isCacheable = false;
          onMissingSize(refusal);
        }),
    };
    const price = this.price(operation, leniency, context);
    if (isCacheable) this.#cache.set(operation, price);
    return price;
  }
}
