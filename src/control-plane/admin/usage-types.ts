import type { FieldMap } from '@pothos/core';
import { keyOfRow, type Totals } from '../ledger/queries.ts';
import type { UsageRow } from '../ledger/tables.ts';
import type { AdminBuilder, AdminTypes } from './builder.ts';
import { partnerOfClient } from './clients.ts';

const OPERATION_NAME = {
  nullable: true,
  description: "Null for requests with none. Past a client's first 100 names in a day, `(other)`.",
} as const;
const REASON =
  'The budget that ran short, such as `points`, `daily`, `monthly`, `in-flight` or `Mutation.register`, or else the error code.';

/** They are Float because they outgrow Int. */
export function totalFields<Row extends Totals>(
  t: PothosSchemaTypes.ObjectFieldBuilder<AdminTypes, Row>,
): FieldMap {
  const total = (name: keyof Totals, description: string) =>
    t.float({ description, resolve: (row) => row[name] });
  return {
    requests: total('requests', 'All requests, refused ones too.'),
    points: total('points', 'The points charged, after refunds.'),
    throttled: total('throttled', 'The requests that got a 429.'),
    wouldRefuse: total('wouldRefuse', 'The requests that only observe mode let through.'),
    wouldCharge: total('wouldCharge', 'What those requests cost. They were charged nothing.'),
  };
}

export function addUsageTypes(builder: AdminBuilder) {
  const outcome = builder.enumType('Outcome', {
    description: 'How a request ended.',
    values: {
      SERVED: { value: 'served', description: 'It ran, or was estimated or replayed.' },
      THROTTLED: { value: 'throttled', description: 'It got a 429.' },
      REFUSED: { value: 'refused', description: 'It was refused for another reason.' },
      OBSERVED: { value: 'observed', description: 'It ran in observe mode, and would have been refused.' },
    } as const,
  });

  return {
    periodLength: builder.enumType('PeriodLength', {
      description: 'A step of time, in UTC.',
      values: {
        MINUTE: { value: 'minute', description: 'For spans of about a day or less.' },
        HOUR: { value: 'hour', description: 'For spans of about two months or less.' },
        DAY: { value: 'day', description: 'For any span.' },
      } as const,
    }),
    measure: builder.enumType('UsageMeasure', {
      description: 'One of the totals.',
      values: {
        POINTS: { value: 'points', description: 'Points charged.' },
        REQUESTS: { value: 'requests', description: 'Requests sent.' },
        THROTTLED: { value: 'throttled', description: 'Requests throttled.' },
        WOULD_REFUSE: { value: 'wouldRefuse', description: 'Requests that only observe mode let through.' },
      } as const,
    }),
    operation: builder.objectRef<Totals & { operationName: string }>('OperationUsage').implement({
      description: 'The requests with one operation name.',
      fields: (t) => ({
        operationName: t.string({ ...OPERATION_NAME, resolve: (row) => row.operationName || null }),
        ...totalFields(t),
      }),
    }),
    period: builder.objectRef<Totals & { start: Date }>('UsagePeriod').implement({
      description: 'The requests of one minute, hour or day.',
      fields: (t) => ({
        start: t.expose('start', { type: 'DateTime', description: 'When it began.' }),
        ...totalFields(t),
      }),
    }),
    client: builder.objectRef<Totals & { clientId: string }>('ClientUsage').implement({
      description:
        "One client's requests. A user's requests are its partner's or its tenant's, if it has one.",
      fields: (t) => ({
        clientId: t.exposeID('clientId', { description: 'For `usage`.' }),
        partner: t.field(partnerOfClient),
        ...totalFields(t),
      }),
    }),
    refusal: builder.objectRef<Pick<UsageRow, 'outcome' | 'reason' | 'requests'>>('RefusalUsage').implement({
      description: 'The requests that were refused for one reason.',
      fields: (t) => ({
        outcome: t.expose('outcome', { type: outcome, description: 'How they ended.' }),
        reason: t.exposeString('reason', { description: REASON }),
        requests: t.exposeFloat('requests', { description: 'How many.' }),
      }),
    }),
    entry: builder.objectRef<UsageRow>('UsageEntry').implement({
      description: 'The requests of one minute that had one operation name and ended one way.',
      fields: (t) => ({
        cursor: t.string({ description: 'For `after`.', resolve: (row) => keyOfRow(row).join('/') }),
        minute: t.expose('minute', { type: 'DateTime', description: 'When the minute began.' }),
        operationName: t.string({ ...OPERATION_NAME, resolve: (row) => row.operationName || null }),
        outcome: t.expose('outcome', { type: outcome, description: 'How they ended.' }),
        reason: t.string({ nullable: true, description: REASON, resolve: (row) => row.reason || null }),
        requests: t.exposeFloat('requests', { description: 'How many.' }),
        points: t.exposeFloat('points', { description: 'What they were charged.' }),
      }),
    }),
  };
}
