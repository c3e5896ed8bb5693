import proxyAddr from 'proxy-addr';
import { z } from 'zod';

const GRAPHQL_INT_MAX = 2 ** 31 - 1;
const count = z.int().min(0).max(GRAPHQL_INT_MAX);

/** A key with nothing beneath it, as when its lines are commented out, is null in YAML. */
function section<Schema extends z.ZodType>(schema: Schema, empty: unknown = {}) {
  return z.preprocess((value) => value ?? empty, schema);
}

interface PlanDefaults {
  readonly capacity: number;
  readonly refillPerSecond: number;
  readonly maxQueryCost: number;
}

function plan(defaults: PlanDefaults) {
  return section(
    z
      .strictObject({
        capacity: count.default(defaults.capacity),
        refillPerSecond: z.number().positive().default(defaults.refillPerSecond),
        maxQueryCost: count.default(defaults.maxQueryCost),
        persistedOnly: z.boolean().default(false),
      })
      .check(({ value: { capacity, maxQueryCost }, issues }) => {
        if (maxQueryCost <= capacity) return;
        const message = `is ${maxQueryCost}, and must be at most the plan's capacity, ${capacity}`;
        issues.push({ code: 'custom', path: ['maxQueryCost'], input: maxQueryCost, message });
      }),
  );
}

const addressRange = z
  .string()
  .refine(isAddressRange, 'expected an address or a CIDR range, such as 10.0.0.0/8');

const origin = z
  .string()
  .refine(
    (text) => text === '*' || /^[a-z][a-z\d+.-]*:\/\/[^/?#*\s]+\/?$/i.test(text),
    'expected an origin with no path, such as https://app.example.com, or "*"',
  )
  .transform((text) => text.toLowerCase().replace(/\/$/, ''));

const listSize = z.strictObject({
  assumedSize: count.optional(),
  slicingArguments: z.array(z.string()).optional(),
  sizedFields: z.array(z.string()).optional(),
  requireOneSlicingArgument: z.boolean().optional(),
});

export const policySchema = section(
  z.strictObject({
    trustedProxies: section(
      z.union([count, z.array(addressRange)], 'expected a list of CIDR ranges, or a number of hops'),
      [],
    ),
    corsOrigins: section(z.array(origin), []),
    graphiql: z.boolean().default(true),
    introspection: z.boolean().default(true),
    limits: section(
      z.strictObject({
        maxDepth: count.default(12),
        maxPageSize: count.default(100),
        maxTokens: count.default(10_000),
        maxDocumentBytes: count.default(131_072),
        maxBodyBytes: count.default(1_048_576),
      }),
    ),
    pricing: section(
      z.strictObject({
        defaultListSize: count.default(20),
        weights: section(z.record(z.string(), z.number())),
        listSizes: section(
          z.record(z.string(), z.union([count, listSize], "expected a size, or @listSize's arguments")),
        ),
      }),
    ),
    persisted: section(z.strictObject({ manifests: section(z.array(z.string().min(1)), []) })),
    plans: section(
      z.strictObject({
        anonymous: plan({ capacity: 1200, refillPerSecond: 20, maxQueryCost: 500 }),
        member: plan({ capacity: 6000, refillPerSecond: 100, maxQueryCost: 2000 }),
      }),
    ),
  }),
);

export type Policy = z.output<typeof policySchema>;
export type PlanPolicy = Policy['plans']['member'];

function isAddressRange(text: string): boolean {
  try {
    proxyAddr.compile(text);
    return true;
  } catch {
    return false;
  }
}
