import { z } from 'zod';
import { fieldError } from '../../platform/graphql/errors.ts';
import { parseInput, text } from '../../platform/graphql/input.ts';
import {
  type ClientSpan,
  type RowKey,
  refusalsByReason,
  type Slice,
  type Totals,
  topClients,
  totalUsage,
  usageByOperation,
  usageByTenant,
  usageByUser,
  usageOverTime,
  usageRows,
} from '../ledger/queries.ts';
import { checkedSpan, periodFor } from '../ledger/span.ts';
import { type AdminBuilder, FIRST, pageSize } from './builder.ts';
import { addUsageTypes, totalFields } from './usage-types.ts';

const SKIP = { required: true, defaultValue: 0, description: 'How many the pages before held.' } as const;
const FROM = { type: 'DateTime', required: true, description: 'Its whole minute counts.' } as const;
const TO = { type: 'DateTime', required: true, description: 'Minutes that start before it count.' } as const;

/** To the nanosecond. PostgreSQL fails on a much longer fraction. */
const MAX_TIME_LENGTH = 30;
const keyPart = z.string().regex(/^[\w().-]*$/);
const rowKey = z.tuple([z.iso.datetime().startsWith('2').max(MAX_TIME_LENGTH), keyPart, keyPart, keyPart]);

export function addUsage(builder: AdminBuilder): void {
  const types = addUsageTypes(builder);

  const usage = builder.objectRef<ClientSpan & Totals>('Usage').implement({
    description: "A client's requests in a span of time.",
    fields: (t) => ({
      ...totalFields(t),
      byOperation: t.field({
        type: [types.operation],
        description: 'Most points first.',
        args: { first: t.arg.int(FIRST), skip: t.arg.int(SKIP) },
        resolve: (span, args, { db }) => usageByOperation(db, span, sliceOf(args)),
      }),
      byUser: t.field({
        type: [types.client],
        description: "For a tenant, each user's part of these totals, most points first.",
        args: { first: t.arg.int(FIRST), skip: t.arg.int(SKIP) },
        resolve: (span, args, { db }) => usageByUser(db, span, sliceOf(args)),
      }),
      byTenant: t.field({
        type: [types.client],
        description:
          "For a user, what it used in each of its tenants. That is in the tenant's totals, and not in these.",
        args: { first: t.arg.int(FIRST), skip: t.arg.int(SKIP) },
        resolve: (span, args, { db }) => usageByTenant(db, span, sliceOf(args)),
      }),
      overTime: t.field({
        type: [types.period],
        description: 'The periods that had requests, oldest first. A span may hold 1,500 minutes or hours.',
        args: {
          period: t.arg({ type: types.periodLength, description: 'By default, the shortest that fits.' }),
        },
        resolve: (span, { period }, { db }) => usageOverTime(db, span, periodFor(span, period)),
      }),
      refusals: t.field({
        type: [types.refusal],
        description: 'Why requests were not served, commonest first.',
        resolve: (span, _, { db }) => refusalsByReason(db, span),
      }),
      entries: t.field({
        type: [types.entry],
        description: "The ledger's own rows, oldest first.",
        args: {
          first: t.arg.int(FIRST),
          after: t.arg.string({ description: 'The cursor that the page before ended with.' }),
        },
        resolve: (span, { first, after }, { db }) =>
          usageRows(db, span, pageSize(first), after ? keyAt(after) : undefined),
      }),
    }),
  });

  builder.queryFields((t) => ({
    usage: t.field({
      type: usage,
      description:
        'What one client used. Other instances add theirs within seconds, and it is kept for 90 days.',
      args: {
        clientId: t.arg.id({ required: true, description: "A partner's id, a user's id, or `anonymous`." }),
        from: t.arg(FROM),
        to: t.arg(TO),
      },
      async resolve(_, span, { db, ledger }) {
        parseInput(text(1, 300), span.clientId, 'clientId');
        await ledger.flush();
        return { ...span, ...(await totalUsage(db, checkedSpan(span))) };
      },
    }),
    topClients: t.field({
      type: [types.client],
      description: 'The clients that used most.',
      args: {
        from: t.arg(FROM),
        to: t.arg(TO),
        by: t.arg({
          type: types.measure,
          required: true,
          defaultValue: 'points',
          description: 'What to rank them by.',
        }),
        first: t.arg.int(FIRST),
        skip: t.arg.int(SKIP),
      },
      async resolve(_, args, { db, ledger }) {
        await ledger.flush();
        return topClients(db, checkedSpan(args), args.by, sliceOf(args));
      },
    }),
  }));
}

function sliceOf({ first, skip }: Slice): Slice {
  return { first: pageSize(first), skip: parseInput(z.int().min(0), skip, 'skip') };
}

function keyAt(cursor: string): RowKey {
  const { data } = rowKey.safeParse(cursor.split('/'));
  if (data) return data;
  throw fieldError('INVALID_CURSOR', '"after" must be the cursor of an entry.', 'after');
}
