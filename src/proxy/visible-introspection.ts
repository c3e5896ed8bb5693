// Keeps what is `@inaccessible` out of introspection. The upstream still decides who may introspect, and what it
// answers is replaced with the visible schema.
import { executeSync, type GraphQLSchema, TypeInfo, visit, visitWithTypeInfo } from 'graphql';
import { type QueryPlan, type Quote, type Refusal, rejected, selectedFields } from '../cost-limit/index.ts';
import { asciiJson, withMember } from '../utils/exact-json.ts';
import { isRecord } from '../utils/is-record.ts';
import { hasHiddenParts } from './upstream-schema.ts';

const INTROSPECTION = ['__schema', '__type'];

function introspectsHidden(schema: GraphQLSchema, plan: QueryPlan): boolean {
  return (
    hasHiddenParts(schema) &&
    INTROSPECTION.some((name) => selectedFields(plan).has(`${schema.getQueryType()}.${name}`))
  );
}

/** Only the root fields of the first result are replaced. */
export function refuseNestedIntrospection(
  schema: GraphQLSchema,
  { document, price: { plan } }: Quote,
): Refusal | undefined {
  if (!introspectsHidden(schema, plan)) return undefined;
  const fields = plan.fields.filter(({ definition }) => !INTROSPECTION.includes(definition.name));
  let isInParts = false;
  visit(document, {
    Directive({ name }) {
      isInParts ||= name.value === 'defer' || name.value === 'stream';
    },
  });
  if (!isInParts && !introspectsHidden(schema, { ...plan, fields })) return undefined;
  return rejected(
    'GRAPHQL_VALIDATION_FAILED',
    'Select __schema and __type only at the root of a query, with no @defer or @stream.',
  );
}

/** Runs only the operation's introspection fields, if the upstream's answer to them could show too much. */
export function visibleIntrospection(
  schema: GraphQLSchema,
  quote: Quote,
): Record<string, unknown> | undefined {
  const { document, operation, price } = quote;
  if (!introspectsHidden(schema, price.plan)) return undefined;
  const types = new TypeInfo(schema);
  const alone = visit(
    document,
    visitWithTypeInfo(types, {
      Field: ({ name }) =>
        INTROSPECTION.includes(name.value) || types.getParentType()?.name.startsWith('__') ? undefined : null,
    }),
  );
  const operationName = operation.definition.name?.value;
  const { data } = executeSync({
    schema,
    document: alone,
    operationName,
    variableValues: operation.writtenVariables,
  });
  const fields = price.plan.fields.filter(({ definition }) => INTROSPECTION.includes(definition.name));
  return Object.fromEntries(fields.map(({ key }) => [key, data?.[key] ?? null]));
}

/** The other fields keep the upstream's own text. */
export function withVisibleIntrospection(
  text: string,
  data: unknown,
  visible: Record<string, unknown>,
): string {
  if (!isRecord(data)) return text;
  const answered = Object.entries(visible).filter(([key]) => data[key] != null);
  return withMember(text, 'data', (json = '{}') =>
    answered.reduce((written, [key, value]) => withMember(written, key, () => asciiJson(value)), json),
  );
}
