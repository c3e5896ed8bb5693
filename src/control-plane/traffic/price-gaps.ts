import { count, desc, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { isWithin, type Span } from '../ledger/span.ts';
import { trafficSamples } from './tables.ts';

const MAX_SAMPLES = 20_000;

/** The sampled operations whose prices were furthest from their actual cost, by the ratio of the two. */
export async function priceGaps(db: Database, { from, to }: Span, first: number) {
  const { at, operationName, requested, actual, outline } = trafficSamples;
  const [excess] = await db
    .select({ at })
    .from(trafficSamples)
    .where(isWithin(at, { from, to }))
    .orderBy(desc(at))
    .offset(MAX_SAMPLES)
    .limit(1);
  const cutAt = excess && new Date(excess.at.getTime() + 1);
  const gap = sql`avg(abs(ln(greatest(${requested}, 1) / greatest(${actual}, 1))))`;
  const gaps = await db
    .select({
      operationName,
      /** It tells operations with no name apart. */
      firstField: sql<
        string | null
      >`case when ${operationName} = '' then ${outline} #>> '{shape,0,names,0}' end`,
      samples: count(),
      requested: sql`avg(${requested})`.mapWith(Number),
      actual: sql`avg(${actual})`.mapWith(Number),
      tooLow: sql`count(*) filter (where ${actual} > ${requested})`.mapWith(Number),
    })
    .from(trafficSamples)
    .where(isWithin(at, { from: cutAt ?? from, to }))
    .groupBy(sql`1, 2`)
    .having(sql`${gap} > 0`)
    .orderBy(desc(gap), sql`1, 2`)
    .limit(first);
  return { cutAt: cutAt?.toISOString(), gaps };
}
