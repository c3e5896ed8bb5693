import { type Deprecation, ID_SEGMENT } from '../../control-plane/policy/deprecations.ts';

/** The headers of RFC 9745, RFC 8594 and RFC 5829. `pathId` is what stands for `:id` in the request's path. */
export function noticeOf(used: readonly Deprecation[], pathId = ''): [name: string, value: string][] {
  if (used.length === 0) return [];
  // The id is as the caller wrote it, and must not be able to end the link.
  const id = pathId.replace(/[^\w.~%-]/gu, encodeURIComponent);
  const links = used.flatMap(({ link, successor }) => [
    `<${link}>; rel="deprecation"`,
    ...(successor ? [`<${successor.replace(ID_SEGMENT, id)}>; rel="successor-version"`] : []),
  ]);
  // Each header holds one date, so it is the earliest.
  return [
    ['Deprecation', `@${Math.floor(Math.min(...used.map(({ since }) => +since)) / 1000)}`],
    ['Sunset', new Date(Math.min(...used.map(({ sunset }) => +sunset))).toUTCString()],
    ['Link', [...new Set(links)].join(', ')],
  ];
}
