import type { IncomingMessage } from 'node:http';
import {
  type Context,
  context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapPropagator,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { TraceHeaders } from './trace-headers.ts';

/** From the fields of a request's log line. No other field gets into a span. */
const ATTRIBUTES = Object.entries({
  method: 'http.request.method',
  route: 'http.route',
  status: 'http.response.status_code',
  operationName: 'graphql.operation.name',
  requestId: 'cafesocial.request.id',
  client: 'cafesocial.client.id',
  partner: 'cafesocial.partner.id',
  plan: 'cafesocial.plan',
  requested: 'cafesocial.cost.requested',
  charged: 'cafesocial.cost.charged',
  code: 'cafesocial.error.code',
  budget: 'cafesocial.budget',
});

export interface Tracing {
  readonly tracer: Tracer;
  readonly propagator: TextMapPropagator;
  /** Sends the spans that are waiting. */
  stop(): Promise<void>;
}

/** The span of one HTTP request, or of one operation over a WebSocket. */
export class RequestSpan {
  readonly headers: TraceHeaders;
  readonly #span: Span;
  readonly #context: Context;

  constructor(
    { tracer, propagator }: Tracing,
    req: IncomingMessage,
    { method, route }: { method?: string | undefined; route?: string | undefined },
  ) {
    const active = context.active();
    // An application that instruments `node:http` has already continued the caller's trace.
    const isContinued = trace.getSpan(active) !== undefined;
    const parent = isContinued ? active : propagator.extract(active, req.headers, defaultTextMapGetter);
    const kind = isContinued ? SpanKind.INTERNAL : SpanKind.SERVER;
    this.#span = tracer.startSpan(route ? `${method} ${route}` : `${method}`, { kind }, parent);
    this.#context = trace.setSpan(parent, this.#span);
    const headers: Record<string, string> = {};
    propagator.inject(this.#context, headers, defaultTextMapSetter);
    this.headers = headers;
  }

  /** Makes this the parent of the spans that the application starts in `work`. */
  around<Result>(work: () => Result): Result {
    return context.with(this.#context, work);
  }

  end(fields: Readonly<Record<string, unknown>>): void {
    for (const [field, attribute] of ATTRIBUTES) {
      const value = fields[field];
      if (typeof value === 'string' || typeof value === 'number') this.#span.setAttribute(attribute, value);
    }
    if (Number(fields.status) >= 500) this.#span.setStatus({ code: SpanStatusCode.ERROR });
    this.#span.end();
  }
}
