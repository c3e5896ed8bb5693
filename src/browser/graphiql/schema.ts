import type { IntrospectionQuery } from 'graphql';
import type { FieldWeight } from '../../cost-limit/pricing/field-weights.ts';
import { counted } from '../format.ts';
import { PAUSE_MS } from './estimator.ts';
import { codeOf, type Reply, retryDelayOf } from './reply.ts';
import { isCurrent, type Store } from './state.ts';
import type { Params, Transport } from './transport.ts';

/**
 * Answers GraphiQL's introspection query, with the credential in the Headers tab. GraphiQL does not ask twice, so if a
 * wait or another credential could help, this keeps trying.
 */
export async function loadSchema(store: Store, transport: Transport, params: Params): Promise<Reply> {
  await store.until(({ draft }) => draft);
  for (;;) {
    const { 'graphql-cost': _, ...headers } = store.state.draft?.headers ?? {};
    const reply: Reply<IntrospectionQuery> = await transport.ask(params, headers);
    const { data = null, errors } = reply;
    store.setBudget(headers, reply);
    store.update({ schemaFailure: data?.__schema ? undefined : reply });
    if (data?.__schema) {
      const weights = await transport.get<Record<string, FieldWeight>>('/graphql/weights', headers);
      return { data: withWeights(data, weights ?? {}) };
    }
    // Without `data`, GraphiQL would send a second query.
    if (!isWorthRetrying(reply)) return { data, errors };
    await store.until((state) => !isCurrent(state, headers), retryDelayOf(reply));
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

export const isWorthRetrying = (reply: Reply) =>
  retryDelayOf(reply) !== undefined || codeOf(reply) === 'INVALID_CREDENTIAL';

/**
 * Appends each field's weight to its description, which GraphiQL shows in tooltips, completions and the docs.
 */
function withWeights(
  { __schema }: IntrospectionQuery,
  weights: Record<string, FieldWeight>,
): IntrospectionQuery {
  const types = __schema.types.map((type) => {
    if (type.kind !== 'OBJECT' && type.kind !== 'INTERFACE') return type;
    const fields = type.fields.map((field) => {
      const weight = weights[`${type.name}.${field.name}`];
      return weight
        ? { ...field, description: `${field.description ?? ''}\n\n${noteOn(weight)}`.trim() }
        : field;
    });
    return { ...type, fields };
  });
  return { __schema: { ...__schema, types } };
}

function noteOn({ weight, isList, surcharge }: FieldWeight): string {
  const each = isList && weight !== 0 ? ' for each item' : '';
  const more = surcharge ? `, and ${surcharge} more as a mutation` : '';
  return `**Weight:** ${counted(weight, 'point')}${each}${more}.`;
}
