import type { IncomingMessage } from 'node:http';

/** The headers that make a call to another service part of a request's trace, such as `traceparent`. */
export type TraceHeaders = Readonly<Record<string, string>>;

const NONE: TraceHeaders = Object.freeze({});

/** Without a span of its own, the gateway passes the caller's trace on as it came. */
export function incomingTraceHeaders({
  headers: { traceparent, tracestate },
}: IncomingMessage): TraceHeaders {
  if (traceparent === undefined && tracestate === undefined) return NONE;
  return {
    ...(traceparent && { traceparent: String(traceparent) }),
    ...(tracestate && { tracestate: String(tracestate) }),
  };
}
