import type { Plugin } from '@envelop/core';
import type { GraphQLSchema } from 'graphql';
import type { Operation } from './operation.ts';
import type { Pipeline } from './pipeline.ts';

/**
 * Puts the pipeline's check inside the parse and validation hooks of other plugins, in Yoga and in the proxy alike.
 * List it after them, so that its limits and its cache wrap any parser that they set.
 */
export function useCheck(pipeline: Pipeline, adoptSchema: (schema: GraphQLSchema) => void) {
  let tellPlugins: (schema: GraphQLSchema) => void;
  const plugin: Plugin<{ readonly gateway?: Operation }> = {
    onPluginInit({ setSchema }) {
      tellPlugins = setSchema;
    },
    onSchemaChange: ({ schema }) => adoptSchema(schema),
    // A plugin may parse a document of its own, with no request.
    onParse({ context: { gateway }, parseFn, setParseFn }) {
      if (gateway && !gateway.ticket)
        setParseFn((source) =>
          pipeline.parse(gateway, typeof source === 'string' ? source : source.body, parseFn),
        );
    },
    onValidate({ context: { gateway }, validateFn, setValidationFn }) {
      if (gateway && !gateway.ticket)
        setValidationFn((...given) => pipeline.validate(gateway, given, validateFn));
    },
  };
  return { plugin, setSchema: (schema: GraphQLSchema) => tellPlugins(schema) };
}
