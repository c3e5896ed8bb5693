import type { GraphQLSchema } from 'graphql';
import { addBilling } from './billing.ts';
import { createAdminBuilder } from './builder.ts';
import { addChanges } from './changes.ts';
import { addClients } from './clients.ts';
import { addDeprecations } from './deprecations.ts';
import { addPartners } from './partners.ts';
import { addTraffic } from './traffic.ts';
import { addUsage } from './usage.ts';
import { addWebhooks } from './webhooks.ts';

export function createAdminSchema(webhookEvents: readonly string[]): GraphQLSchema {
  const builder = createAdminBuilder();
  builder.queryType({ description: 'Partners, plans and usage.' });
  builder.mutationType({ description: 'Changes to partners, their keys and other clients. Each is logged.' });
  const types = addPartners(builder);
  addClients(builder, { ...types, ...addChanges(builder, types) });
  addUsage(builder);
  addBilling(builder);
  addTraffic(builder);
  addDeprecations(builder);
  addWebhooks(builder, webhookEvents);
  return builder.toSchema();
}
