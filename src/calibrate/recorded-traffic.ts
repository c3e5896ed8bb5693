import { z } from 'zod';
import { type AdminFlags, allOf, ask, pagesOf, selectionOf } from '../cli/admin-client.ts';
import type { RecordedRequest } from '../control-plane/traffic/chunk.ts';
import { type History, historiesIn } from '../control-plane/traffic/histories.ts';
import type { Sample } from '../control-plane/traffic/sampler.ts';
import { outlineSchema } from '../control-plane/traffic/shape.ts';
import { wholePoints } from '../cost-limit/pricing/plan.ts';
import { toMinute } from '../platform/terminal/table.ts';
import { groupBy } from '../utils/group-by.ts';
import { actualCost, type Prices, requestedCost } from './reprice.ts';
import { coverageOf, MAX_SAMPLES, type Traffic } from './traffic.ts';
import { counted } from './words.ts';

const sampleRow = z.object({
  draw: z.number(),
  clientId: z.string(),
  operationName: z.string(),
  requested: z.number(),
  actual: z.number(),
  ms: z.number().nullable(),
  concurrency: z.number().nullable(),
  outline: z.string().nullable(),
});
const chunkRow = z.object({
  id: z.string(),
  from: z.string().transform(Date.parse),
  cutAt: z
    .string()
    .transform((time) => new Date(time))
    .nullable(),
  data: z.string().transform((text) => Buffer.from(text, 'base64')),
});

type RecordedSample = Sample &
  Pick<z.output<typeof sampleRow>, 'clientId' | 'operationName' | 'requested' | 'actual'>;

/** What a running gateway has recorded. */
export async function recordedTraffic(
  flags: AdminFlags & { readonly exclude?: readonly string[] },
  { from, to }: { from: Date; to: Date },
): Promise<Traffic> {
  const rows = (await readSamples(flags, { from, to })).filter(
    (row) => !flags.exclude?.includes(row.clientId),
  );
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
    async requestsAt(prices) {
      const query = `query ($from: DateTime!, $to: DateTime!, $first: Int!, $after: ID) {
        requestChunks(from: $from, to: $to, first: $first, after: $after) ${selectionOf(chunkRow)} }`;
      const chunks = await allOf((page) => ask(flags, z.array(chunkRow), query, { from, to, ...page }));
      const recorded = await historiesIn(
        chunks.sort((a, b) => a.from - b.from),
        { from, to },
      );
      const cutAt = Math.max(0, ...chunks.map((chunk) => Number(chunk.cutAt)));
      const earlier = recorded.filter(([first]) => first && first.at <= cutAt);
      const repriced = convert(recorded, samples, prices);
      const notes = [coverageOf(recorded)];
      if (cutAt > +from)
        notes.push(
          `There was too much traffic to keep. Before ${toMinute(new Date(cutAt).toISOString())} UTC, the record has only ${counted(earlier.length, 'client')}, chosen at random.`,
        );
      if (repriced)
        notes.push(
          'They were recorded at other prices, so each is scaled as a sampled request of its operation is.',
        );
      return { recorded, repriced: repriced ?? recorded, notes };
    },
  };
}

async function readSamples(flags: AdminFlags, span: { from: Date; to: Date }) {
  const query = `query ($from: DateTime!, $to: DateTime!, $first: Int!, $after: Float) {
    trafficSamples(from: $from, to: $to, first: $first, after: $after) ${selectionOf(sampleRow)} }`;
  const readPage = (page: object) => ask(flags, z.array(sampleRow), query, { ...span, ...page });
  const rows: z.output<typeof sampleRow>[] = [];
  for await (const page of pagesOf(readPage, ({ draw }) => draw, 250))
    if (rows.push(...page) >= MAX_SAMPLES) break;
  return rows;
}

/**
 * Changes each request's price and charges as those of a sampled request like it change: one of the same operation, and
 * if there is one, of the same price and client. Undefined if no sample changes.
 */
function convert(
  histories: readonly History[],
  samples: readonly RecordedSample[],
  prices: Prices,
): History[] | undefined {
  const changes = samples.map((sample) => ({
    sample,
    price: requestedCost(sample, prices) / Math.max(1, sample.requested),
    cost: actualCost(sample, prices) / Math.max(1, sample.actual),
  }));
  if (changes.every(({ price, cost }) => price === 1 && cost === 1)) return undefined;
  const byName = groupBy(changes, ({ sample }) => sample.operationName);
  const byPrice = groupBy(changes, ({ sample }) => `${sample.operationName} ${sample.requested}`);
  const byClient = groupBy(changes, ({ sample: it }) => `${it.operationName} ${it.requested} ${it.clientId}`);
  let turn = 0;

  function converted(request: RecordedRequest): RecordedRequest {
    const { operation, sender, price, charged, billed } = request;
    if (operation === null) return request;
    const key = `${operation} ${price}`;
    const alike =
      byClient.get(`${key} ${sender.payers.at(-1)?.id}`) ?? byPrice.get(key) ?? byName.get(operation);
    const change = alike?.[turn++ % alike.length];
    if (!change) return request;
    const scaled = (points: number, factor: number) => points && wholePoints(points * factor);
    return {
      ...request,
      price: scaled(price, change.price),
      charged: scaled(charged, change.cost),
      billed: scaled(billed, change.cost),
    };
  }
  return histories.map((history) => history.map(converted));
}
