import { envelop, useEngine, useSchema } from '@envelop/core';
import { parse, specifiedRules, validate } from 'graphql';
import { requestIn } from '../cost-limit/index.ts';
import type { Api } from '../gateway/api.ts';
import { useCheck } from '../gateway/check-plugin.ts';
import type { Operation } from '../gateway/operation.ts';
import type { Checks, Pipeline } from '../gateway/pipeline.ts';
import { InputError } from '../platform/errors.ts';

/** The relay has no executor, no context for resolvers, and no Yoga. */
const HOOKS = ['onPluginInit', 'onSchemaChange', 'onEnveloped', 'onParse', 'onValidate'];

/** Runs the parse and validation hooks of the policy's plugins. Throws an `InputError` for a plugin that needs another. */
export function pluginChecks(
  pipeline: Pipeline,
  api: Pick<Api, 'schema' | 'adoptSchema'>,
  plugins: readonly object[],
) {
  if (plugins.length === 0) return { checksFor: () => undefined, setSchema() {} };
  const { plugin, setSchema } = useCheck(pipeline, api.adoptSchema);
  const getEnveloped = envelop({
    plugins: [useEngine({ parse, validate, specifiedRules }), useSchema(api.schema()), ...plugins, plugin],
  });
  // A plugin may add others. The first is the engine, which has every hook.
  for (const each of getEnveloped._plugins.slice(1)) {
    const [hook] =
      Object.entries(each).find(
        ([name, value]) => value && /^(on[A-Z]|instrumentation$)/.test(name) && !HOOKS.includes(name),
      ) ?? [];
    if (hook)
      throw new InputError(
        `plugins: a plugin has the hook "${hook}", which the proxy cannot run. It runs ${HOOKS.join(', ')}.`,
      );
  }

  const checksFor = (gateway: Operation): Checks =>
    getEnveloped({
      gateway,
      req: gateway.req,
      params: { ...gateway.params, query: gateway.text },
      get request() {
        return requestIn({ req: gateway.req });
      },
    });
  return { checksFor, setSchema };
}
