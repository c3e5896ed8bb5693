import type { DocumentNode, GraphQLSchema } from 'graphql';
import { createDocumentReader } from './documents.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';
import { type Operation, type OperationRequest, selectOperation } from './pricing/operation.ts';
import { type Price, priceOperation } from './pricing/price.ts';
import { type PricingOptions, readPriceList } from './pricing/price-list.ts';
import type { Leniency } from './pricing/sizing.ts';

export interface TariffOptions {
  readonly limits?: Partial<Limits>;
  readonly pricing?: PricingOptions;
  readonly introspection?: boolean;
}

/** One schema's limits and prices. Each method throws a `Refusal` for a request that is at fault. */
export interface Tariff {
  read(text: string): DocumentNode;
  select(document: DocumentNode, request: OperationRequest): Operation;
  price(operation: Operation, leniency?: Leniency): Price;
}

export function createTariff(schema: GraphQLSchema, options: TariffOptions = {}): Tariff {
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const prices = readPriceList(schema, options.pricing);
  return {
    read: createDocumentReader(schema, { limits, introspection: options.introspection ?? true }),
    select: (document, request) => selectOperation(schema, document, request),
    price: (operation, leniency) => priceOperation(prices, operation, { ...limits, ...leniency }),
  };
}
