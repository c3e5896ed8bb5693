import type { Command } from 'commander';
import { z } from 'zod';
import { print, table, toMinute } from '../platform/terminal/table.ts';
import { type AdminFlags, adminCommand, allOf, ask, selectionOf } from './admin-client.ts';
import { parseNumber } from './partners.ts';

const endpoint = z.object({
  id: z.string(),
  partnerId: z.string(),
  url: z.string(),
  events: z.array(z.string()),
  scoreAbove: z.number().nullable(),
  isEnabled: z.boolean(),
});
const delivery = z.object({
  id: z.string(),
  event: z.string(),
  subjectId: z.string(),
  state: z.string(),
  attempts: z.number(),
  lastOutcome: z.string().nullable(),
  createdAt: z.string(),
});

export function addWebhooksCommand(program: Command): void {
  const webhooks = program.command('webhooks').description("Manage partners' webhook endpoints.");
  const setEnabled = (isEnabled: boolean) => async (id: string, flags: AdminFlags) => {
    const changed = await change(`setWebhookEndpointEnabled(id: $id, isEnabled: ${isEnabled})`, id, flags);
    print(flags, changed, endpointTable([changed]));
  };

  adminCommand(webhooks, 'list', 'List the endpoints.', true).action(list);
  adminCommand(webhooks, 'create <partner> <endpoint>', 'Add an endpoint, and show its secret once.')
    .option('--events <types>', 'event types, separated by commas; by default, all', (text) =>
      text.split(/\s*,\s*/),
    )
    .option('--score-above <score>', 'only events that have a score above this', parseNumber)
    .action(create);
  adminCommand(webhooks, 'enable <id>', 'Turn an endpoint on.').action(setEnabled(true));
  adminCommand(webhooks, 'disable <id>', 'Turn an endpoint off.').action(setEnabled(false));
  adminCommand(webhooks, 'delete <id>', 'Delete an endpoint and its log.').action(remove);
  adminCommand(webhooks, 'deliveries <id>', "Show an endpoint's last 100 deliveries.").action(listDeliveries);
  adminCommand(webhooks, 'resend <delivery>', 'Send a delivery again.').action(resend);
}

async function list(flags: AdminFlags): Promise<void> {
  const query = `query ($first: Int, $after: ID) { webhookEndpoints(first: $first, after: $after) ${selectionOf(endpoint)} }`;
  const found = await allOf((page) => ask(flags, z.array(endpoint), query, page));
  print(flags, found, endpointTable(found));
}

async function create(
  partnerId: string,
  url: string,
  flags: AdminFlags & { events?: string[]; scoreAbove?: number },
): Promise<void> {
  const mutation = `mutation ($partnerId: ID!, $url: String!, $events: [String!], $scoreAbove: Int) {
    createWebhookEndpoint(partnerId: $partnerId, url: $url, events: $events, scoreAbove: $scoreAbove) { id secret } }`;
  const { events, scoreAbove } = flags;
  const created = await ask(flags, z.object({ id: z.string(), secret: z.string() }), mutation, {
    partnerId,
    url,
    events,
    scoreAbove,
  });
  print(flags, created, `Created ${created.id}. Its secret is shown this once:\n\n${created.secret}`);
}

function change(field: string, id: string, flags: AdminFlags) {
  return ask(flags, endpoint, `mutation ($id: ID!) { ${field} ${selectionOf(endpoint)} }`, { id });
}

async function remove(id: string, flags: AdminFlags): Promise<void> {
  const deleted = await change('deleteWebhookEndpoint(id: $id)', id, flags);
  print(flags, deleted, `Deleted ${deleted.id}.`);
}

async function listDeliveries(id: string, flags: AdminFlags): Promise<void> {
  const query = `query ($id: ID!) { webhookDeliveries(endpointId: $id) ${selectionOf(delivery)} }`;
  const found = await ask(flags, z.array(delivery), query, { id });
  print(flags, found, deliveryTable(found));
}

async function resend(id: string, flags: AdminFlags): Promise<void> {
  const mutation = `mutation ($id: ID!) { resendWebhookDelivery(id: $id) ${selectionOf(delivery)} }`;
  const resent = await ask(flags, delivery, mutation, { id });
  print(flags, resent, deliveryTable([resent]));
}

function endpointTable(found: z.output<typeof endpoint>[]): string {
  const rows = found.map(({ id, partnerId, url, events, scoreAbove, isEnabled }) => ({
    id,
    partner: partnerId,
    url,
    events: events.join(),
    'score above': scoreAbove,
    enabled: isEnabled,
  }));
  return table(rows, 'No endpoints yet. Add one: cafesocial webhooks create PARTNER URL');
}

function deliveryTable(found: z.output<typeof delivery>[]): string {
  const rows = found.map(({ id, event, subjectId, state, attempts, lastOutcome, createdAt }) => ({
    id,
    'created (utc)': toMinute(createdAt),
    event,
    post: subjectId,
    state: state.toLowerCase(),
    attempts,
    'last outcome': lastOutcome,
  }));
  return table(rows, 'No deliveries.');
}
