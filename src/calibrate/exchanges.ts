import { z } from 'zod';
import { parseOrNothing } from '../utils/exact-json.ts';
import { isRecord } from '../utils/is-record.ts';

/** Loggers often store a nested value as a string of JSON, and a number as a string. */
const embedded = (value: unknown) =>
  typeof value === 'string' ? (value ? (parseOrNothing(value) ?? value) : undefined) : value;
const object = (problem: string) => z.custom<Record<string, unknown>>(isRecord, problem);
const absentIfEmpty = (value: unknown) => (value === '' ? undefined : value);

const TIME = '"at" must be a time such as 2026-12-25T14:05:00Z, or seconds or milliseconds since 1970';
/** A larger number of seconds would be after the year 5000. */
const MAX_SECONDS = 1e11;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;

function instantOf(value: string | number): number {
  if (/^\d+(\.\d+)?$/.test(String(value))) return Number(value) * (Number(value) < MAX_SECONDS ? 1000 : 1);
  const [, date, time, zone = 'Z'] = ISO_TIME.exec(String(value)) ?? [];
  return Date.parse(`${date}T${time}${zone.replace(/^UTC$/i, 'Z').replace(/^[+-]\d\d$/, '$&:00')}`);
}

const exchangeSchema = z.object(
  {
    query: z.string('it has no "query" text'),
    variables: z.preprocess(embedded, object('"variables" must be an object').nullish()),
    operationName: z.preprocess(absentIfEmpty, z.string('"operationName" must be a text').nullish()),
    response: z.preprocess(
      embedded,
      object('it has no "response" object').refine(
        (response) => 'data' in response || 'errors' in response,
        '"response" must be the whole response, with "data" or "errors"',
      ),
    ),
    durationMs: z.preprocess(
      embedded,
      z.number('"durationMs" must be a number').min(0, '"durationMs" cannot be negative').nullish(),
    ),
    client: z.preprocess(
      absentIfEmpty,
      z.union([z.string(), z.number()], '"client" must be a text or a number').nullish(),
    ),
    at: z.preprocess(
      absentIfEmpty,
      z
        .union([z.string(), z.number()], TIME)
        .transform(instantOf)
        .pipe(z.number(TIME).max(MAX_SECONDS * 1000, TIME))
        .nullish(),
    ),
  },
  'it is not a JSON object',
);

/** One operation and its response. */
export type Exchange = z.output<typeof exchangeSchema>;

/** `place` is a line's number, or an entry's. */
export type Entry = { readonly place: string } & (
  | { readonly exchange: Exchange }
  | { readonly problem: string }
);

export function entryOf(place: string, json: unknown): Entry {
  const { data, error } = exchangeSchema.safeParse(json);
  return data ? { place, exchange: data } : { place, problem: error.issues[0]?.message ?? '' };
}
