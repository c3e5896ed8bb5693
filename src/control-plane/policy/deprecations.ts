import { z } from 'zod';
import { section } from '../../platform/config/values.ts';

const MIN_NOTICE_MS = 90 * 86_400_000;
const A_DATE = 'expected a date, such as 2027-03-01';
const A_SUCCESSOR = 'expected a URL, or a path such as /v2/books/:id';
/** The characters that RFC 3986 allows, after a scheme and a host or after one slash. */
const URL_OR_PATH = /^(https?:\/\/|\/(?!\/))[\w.~%:/?#[\]@!$&'()*+,;=-]+$/;

/** In a successor, it stands for the id in the request's path. */
export const ID_SEGMENT = /(?<=\/):id(?=[/?#]|$)/;

const date = z
  .union([z.iso.date(), z.iso.datetime({ offset: true })], A_DATE)
  .transform((text) => new Date(text));

const deprecation = z
  .strictObject({
    since: date,
    sunset: date,
    link: z
      .url({ protocol: /^https?$/, error: 'expected the URL of a page that says what to use now' })
      .transform((url) => new URL(url).href),
    successor: z.string(A_SUCCESSOR).regex(URL_OR_PATH, A_SUCCESSOR).optional(),
  })
  .refine(({ since, sunset }) => +sunset - +since >= MIN_NOTICE_MS, {
    path: ['sunset'],
    error: 'must be at least 90 days after "since"',
  });

/** By field, such as `Book.isbn`, or by route, such as `/v1/books/:id`. */
export const deprecationsSchema = section(z.record(z.string(), deprecation));

export type Deprecation = z.output<typeof deprecation>;
