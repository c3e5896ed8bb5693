import type { Plugin } from 'graphql-yoga';
import { runsTrustedOnly } from '../../control-plane/clients/identify.ts';
import type { CostLimitContext } from '../../cost-limit/index.ts';
import { extended } from '../../utils/extended.ts';
import type { GatewayContext } from '../context.ts';
import type { RequestParams } from '../graphql/params.ts';
import type { PersistedDocuments } from './documents.ts';

/** Gives Yoga the text of a persisted document. */
export function usePersistedQueries(
  documents: PersistedDocuments,
): Plugin<object, GatewayContext & Partial<CostLimitContext>> {
  return {
    onParams({ params, setParams, paramsHandler, setParamsHandler, context }) {
      const { client } = context.gateway;
      if (params.query && !isPersisted(params) && !runsTrustedOnly(client)) return undefined;
      return documents.find(params, client).then(({ text, register }) => {
        setParams(extended(params, { query: text }));
        if (!register) return;
        setParamsHandler(async (payload) => {
          const result = await paramsHandler(payload);
          if (context.costLimit && !context.costLimit.refusal) await register();
          return result;
        });
      });
    },
  };
}

export function isPersisted({ documentId, extensions }: RequestParams): boolean {
  return Boolean(documentId) || extensions?.persistedQuery != null;
}
