import { z } from 'zod';
import { type AdminFlags, ask, pagesOf, selectionOf } from '../cli/admin-client.ts';
import { type ClientMinute, roundUp } from '../control-plane/traffic/client-minutes.ts';
import type { Sample } from '../control-plane/traffic/sampler.ts';
import { outlineSchema } from '../control-plane/traffic/shape.ts';
import { toMinute } from '../platform/terminal/table.ts';
import { groupBy } from '../utils/group-by.ts';
import { actualCost, type Prices, requestedCost } from './reprice.ts';
import { sum } from './statistics.ts';
import { MAX_MINUTES, MAX_SAMPLES, type Traffic } from './traffic.ts';
import { counted } from './words.ts';

/** A client with fewer samples of a price is taken to be like the other clients. */
const MIN_SAMPLES_FOR_A_CLIENT = 20;

const sampleRow = z.object({
  draw: z.number(),
  clientId: z.string(),
  requested: z.number(),
  actual: z.number(),
  ms: z.number().nullable(),
  outline: z.string().nullable(),
});
const minuteRow = z.object({
  cursor: z.number(),
  minute: z.string().transform(Date.parse),
  clientId: z.string(),
  plan: z.string(),
  requests: z.number(),
  points: z.number(),
  peakSecond: z.number(),
  largest: z.number(),
  byPrice: z
    .array(z.object({ upTo: z.number(), requests: z.number() }))
    .transform((counts) => Object.fromEntries(counts.map(({ upTo, requests }) => [upTo, requests]))),
});

type RecordedSample = Sample & Pick<z.output<typeof sampleRow>, 'clientId' | 'requested' | 'actual'>;

/** What a running gateway has recorded. */
export async function recordedTraffic(
  flags: AdminFlags,
  { from, to }: { from: Date; to: Date },
): Promise<Traffic> {
  async function read<Row>(field: string, row: z.ZodType<Row>, cursorOf: (row: Row) => number, most: number) {
    const query = `query ($from: DateTime!, $to: DateTime!, $first: Int!, $after: Float) {
      ${field}(from: $from, to: $to, first: $first, after: $after) ${selectionOf(row)} }`;
    const rows: Row[] = [];
    for await (const page of pagesOf(
      (page) => ask(flags, z.array(row), query, { from, to, ...page }),
      cursorOf,
      250,
    ))
      if (rows.push(...page) >= most) break;
    return rows;
  }

  const rows = await read('trafficSamples', sampleRow, ({ draw }) => draw, MAX_SAMPLES);
  const samples = rows.flatMap(({ outline, ...sample }) =>
    outline === null ? [] : { ...sample, ...outlineSchema.parse(JSON.parse(outline)) },
  );
  const span = `${toMinute(from.toISOString())} to ${toMinute(to.toISOString())} UTC`;
  const stale = rows.length - samples.length;
  return {
    samples,
    notes: [
      `The gateway has a sample of ${counted(rows.length, 'request')} from ${span}.`,
      ...(stale > 0
        ? [`${counted(stale, 'request')} used a field that has left the schema, and are not used.`]
        : []),
    ],
    async minutesAt(prices) {
      const minutes = await read('clientMinutes', minuteRow, ({ cursor }) => cursor, MAX_MINUTES);
      const hasChanged = samples.some((sample) => requestedCost(sample, prices) !== sample.requested);
      return {
        rows: hasChanged ? estimated(minutes, samples, prices) : minutes,
        notes: [
          ...(hasChanged
            ? ["The clients' peaks were recorded at other prices, and are converted by way of the sample."]
            : []),
          ...(minutes.length >= MAX_MINUTES
            ? [`Only the newest ${counted(MAX_MINUTES, 'row')} of peaks are used.`]
            : []),
        ],
      };
    },
  };
}

/**
 * Takes each request to be like the sampled ones of its recorded price. A sample names only one payer, so it cannot be
 * matched by client alone: an address also pays for its unconfirmed keys, and a tenant for its users.
 */
function estimated(
  minutes: readonly ClientMinute[],
  samples: readonly RecordedSample[],
  prices: Prices,
): ClientMinute[] {
  const profiles = (keyOf: (sample: RecordedSample) => string, fewest: number) =>
    new Map(
      [...groupBy(samples, keyOf)]
        .filter(([, own]) => own.length >= fewest)
        .map(([key, own]) => [key, profileOf(own, prices)]),
    );
  const ofAnyone = profiles(({ requested }) => String(roundUp(requested)), 1);
  const ofClient = profiles(
    ({ requested, clientId }) => `${roundUp(requested)} ${clientId}`,
    MIN_SAMPLES_FOR_A_CLIENT,
  );
  return minutes.map((row) => {
    const byPrice: Record<number, number> = {};
    let [largest, before, after] = [0, 0, 0];
    for (const [recorded, requests] of Object.entries(row.byPrice)) {
      const profile = ofClient.get(`${recorded} ${row.clientId}`) ?? ofAnyone.get(recorded);
      // A price with no sample, such as that of a page, stays as it is.
      for (const [price, share] of profile?.shares ?? [[Number(recorded), 1]])
        byPrice[price] = (byPrice[price] ?? 0) + share * requests;
      largest = Math.max(largest, profile?.largest ?? Math.min(Number(recorded), row.largest));
      before += requests * (profile?.meanBefore ?? 0);
      after += requests * (profile?.meanAfter ?? 0);
    }
    const scale = before > 0 ? after / before : 1;
    return { ...row, points: row.points * scale, peakSecond: row.peakSecond * scale, largest, byPrice };
  });
}

function profileOf(samples: readonly RecordedSample[], prices: Prices) {
  const requested = samples.map((sample) => requestedCost(sample, prices));
  return {
    meanBefore: sum(samples.map(({ actual }) => actual)) / samples.length,
    meanAfter: sum(samples.map((sample) => actualCost(sample, prices))) / samples.length,
    largest: requested.reduce((a, b) => Math.max(a, b), 0),
    shares: [...groupBy(requested, roundUp)].map(
      ([price, { length }]) => [price, length / samples.length] as const,
    ),
  };
}
