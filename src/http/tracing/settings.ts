import { z } from 'zod';
import { parseVariables, type Variables } from '../../platform/settings.ts';

export const TRACER_NAME = 'cafesocial-gateway';

const endpoint = z.url({ protocol: /^https?$/, error: 'expected an http:// or https:// URL' }).optional();
const protocol = z.enum(['http/protobuf', 'http/json']).optional();

const settingsSchema = z
  .object({
    OTEL_TRACES_EXPORTER: z.enum(['otlp', 'console']).default('otlp'),
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_SERVICE_NAME: z.string().optional(),
  })
  .transform((variables) => ({
    exporter: variables.OTEL_TRACES_EXPORTER,
    url:
      variables.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ??
      variables.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/?$/, '/v1/traces'),
    protocol: variables.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? variables.OTEL_EXPORTER_OTLP_PROTOCOL,
    serviceName: variables.OTEL_SERVICE_NAME,
  }));

export type TracingSettings = z.output<typeof settingsSchema>;

/** Undefined unless the variables ask for traces. The SDK reads the other `OTEL_*` variables itself. */
export function readTracingSettings(variables: Variables): TracingSettings | undefined {
  const { OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER } = variables;
  const { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ownEndpoint, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: ownProtocol } =
    variables;
  if (OTEL_SDK_DISABLED?.toLowerCase() === 'true' || OTEL_TRACES_EXPORTER === 'none') return undefined;
  if (!(OTEL_TRACES_EXPORTER || ownEndpoint || variables.OTEL_EXPORTER_OTLP_ENDPOINT)) return undefined;
  // A general variable that is overridden is meant for metrics or logs, and may hold what we would refuse.
  return parseVariables(settingsSchema, {
    ...variables,
    ...(ownEndpoint && { OTEL_EXPORTER_OTLP_ENDPOINT: undefined }),
    ...(ownProtocol && { OTEL_EXPORTER_OTLP_PROTOCOL: undefined }),
  });
}
