import { stat } from 'node:fs/promises';
import type { GraphQLSchema } from 'graphql';
import type { Policy } from '../control-plane/policy/policy.ts';
import { ClientMinutes } from '../control-plane/traffic/client-minutes.ts';
import { type Sample, Sampler } from '../control-plane/traffic/sampler.ts';
import { outlineOf } from '../control-plane/traffic/shape.ts';
import { actualCost } from '../cost-limit/pricing/actual-cost.ts';
import { selectOperation } from '../cost-limit/pricing/operation.ts';
import type { Price } from '../cost-limit/pricing/price.ts';
import { readPriceList } from '../cost-limit/pricing/price-list.ts';
import { Pricer } from '../cost-limit/pricing/pricer.ts';
import { RefusalError } from '../cost-limit/refusal.ts';
import { InputError, messageOf } from '../platform/errors.ts';
import { progressBar } from '../platform/terminal/progress.ts';
import { isRecord } from '../utils/is-record.ts';
import type { Exchange } from './exchanges.ts';
import { readTrafficFile } from './read-file.ts';
import { sum } from './statistics.ts';
import { MAX_MINUTES, type Traffic } from './traffic.ts';
import { counted } from './words.ts';

const SAMPLE_SIZES = { random: 15_000, pinned: 5000 };
const MAX_NAMED_PROBLEMS = 20;

interface PricedExchange extends Exchange {
  readonly price: Price;
  readonly hasErrors: boolean;
}

/** The files are read twice: for a sample to learn prices from, and then for each client's peaks at those prices. */
export async function fileTraffic(
  paths: readonly string[],
  schema: GraphQLSchema,
  { limits, pricing }: Policy,
): Promise<Traffic> {
  const bytes = sum(await Promise.all(paths.map(sizeOf)));

  /** Returns the entries that it could not use. */
  async function read(step: string, prices: Policy['pricing'], use: (exchange: PricedExchange) => void) {
    const pricer = new Pricer(schema, { pricing: prices, limits });
    const progress = progressBar(step, bytes);
    const skipped = { count: 0, named: [] as string[] };
    for (const path of paths) {
      for await (const entry of readTrafficFile(path, progress.advance)) {
        const priced = 'exchange' in entry ? priceOf(entry.exchange, pricer) : entry.problem;
        if (typeof priced !== 'string') use(priced);
        else if (skipped.count++ < MAX_NAMED_PROBLEMS) skipped.named.push(`  ${entry.place}: ${priced}`);
      }
    }
    progress.end();
    return skipped;
  }

  const sampler = new Sampler(SAMPLE_SIZES);
  const pinned: Sample[] = [];
  let random: Sample[] = [];
  let [requests, undated] = [0, 0];
  const skipped = await read(
    'Sampling',
    pricing,
    ({ price, response: { data }, durationMs, hasErrors, at }) => {
      const draw = drawFor(++requests);
      if (at == null) undated++;
      const choice = isRecord(data) && sampler.choose(price.plan, draw);
      if (!choice) return;
      (choice === 'pinned' ? pinned : random).push({
        draw,
        ms: hasErrors ? null : (durationMs ?? null),
        ...outlineOf(price.plan, data),
      });
      if (random.length > 1.2 * SAMPLE_SIZES.random)
        random = random.filter(({ draw }) => draw < sampler.threshold);
    },
  );
  const samples = [...pinned, ...random.filter(({ draw }) => draw < sampler.threshold)];
  const more = skipped.count > MAX_NAMED_PROBLEMS ? ` The first ${MAX_NAMED_PROBLEMS}:` : '';

  return {
    samples,
    notes: [
      ...readPriceList(schema, pricing).warnings,
      `Read ${counted(requests, 'request')} from ${counted(paths.length, 'file')}, and sampled ${samples.length.toLocaleString('en-US')}.`,
      ...(skipped.count > 0
        ? [`Skipped ${counted(skipped.count, 'bad record')}.${more}`, ...skipped.named]
        : []),
    ],
    async minutesAt(learned) {
      const minutes = new ClientMinutes(MAX_MINUTES);
      if (undated < requests)
        await read('Replaying', learned, ({ price, response, hasErrors, client, at }) => {
          const [{ requested }, actual] = [price, actualCost(price, response.data)];
          const payer =
            client == null
              ? { clientId: 'anonymous', plan: 'anonymous' }
              : { clientId: String(client).slice(0, 200), plan: 'member' };
          if (at != null)
            minutes.add({
              at,
              ...payer,
              requested,
              points: hasErrors ? Math.max(requested, actual) : actual,
            });
        });
      return {
        rows: minutes.rows(),
        notes: [
          ...(undated > 0
            ? [`Too little evidence for plans in ${counted(undated, 'request')} with no "at".`]
            : []),
          ...(minutes.dropped > 0
            ? [`The last ${counted(minutes.dropped, 'request')} did not fit in memory, and are left out.`]
            : []),
        ],
      };
    },
  };
}

/** Or the reason that it has no price. */
function priceOf(exchange: Exchange, pricer: Pricer): PricedExchange | string {
  try {
    const document = pricer.documents.parse(exchange.query);
    // Logs often redact variables, so they are not checked against their types.
    const operation = selectOperation(pricer.priceList.schema, document, {
      ...exchange,
      variablesAreCoerced: true,
    });
    const price = pricer.cachedPrice(operation);
    // A request that is too deep, or lacks a size, still shows how long its lists are.
    if (price.sizeOutOfBounds) return price.sizeOutOfBounds.message;
    const { errors } = exchange.response;
    return { ...exchange, price, hasErrors: Array.isArray(errors) && errors.length > 0 };
  } catch (error) {
    if (error instanceof RefusalError) return error.message;
    throw error;
  }
}

async function sizeOf(path: string): Promise<number> {
  const stats = await stat(path).catch((error: unknown) => {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  if (stats.isFile()) return stats.size;
  throw new InputError(`${path} is not a file. Traffic is read twice, so it cannot come from a pipe.`);
}

/** As good as random, by MurmurHash3's mixing step. The same files then always give the same policy. */
function drawFor(position: number): number {
  let bits = Math.imul(position ^ (position >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}
