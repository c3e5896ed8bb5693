import { isDeepStrictEqual } from 'node:util';
import { type GraphQLSchema, parse } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { createIdentifier, type GatewayClient } from '../../control-plane/clients/identify.ts';
import { recordQuotaWarning } from '../../control-plane/monitoring/quota-warnings.ts';
import { recordReceipt } from '../../control-plane/monitoring/receipts.ts';
import { maintenanceRefusal } from '../../control-plane/policy/maintenance.ts';
import { payerIdOf, useCostLimit } from '../../cost-limit/index.ts';
import { messageOf } from '../../platform/errors.ts';
import { extended } from '../../utils/extended.ts';
import type { GatewayContext, GatewayRequest } from '../context.ts';
import { Deprecations } from '../deprecations/deprecations.ts';
import { essentialFields } from '../essential-fields.ts';
import { Claims } from '../idempotency/claims.ts';
import { useIdempotency } from '../idempotency/plugin.ts';
import type { GatewayOptions } from '../options.ts';
import { memoryDocuments, redisDocuments } from '../persisted/automatic-store.ts';
import { persistedDocuments } from '../persisted/documents.ts';
import { usePersistedQueries } from '../persisted/plugin.ts';
import { TrustedDocuments } from '../persisted/trusted.ts';
import { useScopes } from '../scopes.ts';
import type { Services } from '../services.ts';
import { useSubscriptions } from '../subscriptions/plugin.ts';
import { createEndpoint } from './endpoint.ts';
import { importPlugins } from './import-plugins.ts';
import { meterSettingsOf } from './meter-settings.ts';
import { NO_SCHEMA_YET, PENDING_SCHEMA } from './pending-schema.ts';
import { requestedName } from './requested-name.ts';
import { useHiddenSuggestions } from './suggestions.ts';

export type Api = Awaited<ReturnType<typeof createApi>>;

/** The application's schema in a Yoga server, with the meter and the gateway's other plugins. */
export async function createApi<User>(options: Omit<GatewayOptions<User>, 'setup'>, services: Services) {
  const { policy, reloads, redis, db, log } = services;
  const { idempotency = true } = options;
  const identify = createIdentifier(options, services);
  let hasSchema = options.schema !== PENDING_SCHEMA;
  function reportUnknownName(reason: string): void {
    if (!hasSchema) return;
    log.warn({ reason }, 'A setting is ignored, because it does not fit the schema');
  }
  const onUnknownName = options.ignoreUnknownNames || !hasSchema ? reportUnknownName : undefined;
  const isSchemaPublic = async () =>
    services.policy.introspection && ((await options.isSchemaPublic?.()) ?? true);
  const deprecations = new Deprecations(services.deprecatedUses, onUnknownName);
  const trusted = new TrustedDocuments(log);
  let schema = options.schema;
  let replaceSchema: (schema: GraphQLSchema) => void;

  const costLimit = useCostLimit<GatewayContext>({
    store: services.budgets,
    breaker: redis?.breaker,
    ...meterSettingsOf(policy),
    onUnknownName,
    identifyFirst: true,
    identify: (_, { gateway }) => gateway.client,
    onReceipt(given, context, quote) {
      const { gateway } = context;
      const receipt = quote
        ? given
        : extended(given, { operationName: given.operationName ?? requestedName(context) });
      recordReceipt(services, receipt, gateway);
      if (services.policy.recordTraffic) services.traffic.record(receipt, quote, gateway);
    },
    onQuotaWarning: (warning) => recordQuotaWarning(services, warning),
    logger: {
      info: (message) => log.info(message),
      warn: (message) => log.warn(message),
      error: (message, err) => log.error({ err }, message),
    },
  });
  const automatic = redis ? redisDocuments(redis.runScript) : memoryDocuments();
  const persisted = persistedDocuments(trusted, automatic, costLimit.parseFor);
  const essentials =
    options.essentialFields &&
    essentialFields(options.essentialFields, { costLimit, identify, directory: services.directory });
  const schemaChanges: Plugin = {
    onPluginInit({ setSchema }) {
      replaceSchema = setSchema;
    },
    // Another plugin may replace the schema too, as the one for `@defer` does.
    onSchemaChange(change) {
      schema = change.schema;
    },
  };

  deprecations.markFields(schema);
  const endpoint = createEndpoint<GatewayContext<User>>(services, {
    schema,
    context: options.context,
    meter: costLimit.meter,
    mayExcuse: (gateway) => essentials?.mayExcuse(gateway.client) ?? false,
    plugins: [
      usePersistedQueries(persisted),
      ...(essentials ? [essentials.plugin] : []),
      costLimit,
      // Before any plugin that may answer, as with the replay of a stored result.
      useScopes(options.requiredScopes),
      schemaChanges,
      useHiddenSuggestions(isSchemaPublic),
      deprecations.plugin,
      useSubscriptions(services.streams, identify, options.subscriptions !== false),
      ...(idempotency
        ? [useIdempotency(new Claims(db, log), idempotency === true ? () => true : idempotency)]
        : []),
      ...(options.plugins ?? []),
      ...(await importPlugins(policy.plugins)),
    ],
  });

  const loadTrusted = async () =>
    (
      await trusted.prepare(services.policy.persisted.manifests, (text) =>
        hasSchema ? costLimit.meter.parse(text) : parse(text),
      )
    )();
  const reloadTrusted = () =>
    loadTrusted().catch((error: unknown) =>
      log.error({ reason: messageOf(error) }, 'Kept the trusted documents as they were'),
    );
  await loadTrusted();

  services.onPolicyChange(({ policy: next }) =>
    deprecations.prepare(next.deprecations, schema, { ignoreUnknownNames: !hasSchema }),
  );
  services.onPolicyChange(async ({ policy: next }) => {
    const settings = costLimit.meter.prepareSettings(meterSettingsOf(next), {
      ignoreUnknownNames: !hasSchema,
    });
    // Which documents are valid depends on the limits too.
    const affectsTrusted = (['persisted', 'limits', 'introspection'] as const).some(
      (key) => !isDeepStrictEqual(next[key], services.policy[key]),
    );
    const commitTrusted = affectsTrusted
      ? await trusted.prepare(next.persisted.manifests, hasSchema ? settings.parse : parse)
      : undefined;
    return () => {
      settings.commit();
      commitTrusted?.();
    };
  });

  return {
    meter: costLimit.meter,
    endpoint,
    persisted,
    deprecations,
    identify,
    requiredScopes: options.requiredScopes,
    reload: () => reloads.reload().then(() => reloads.inTurn(reloadTrusted)),
    dispose: endpoint.dispose,
    currentSchema: () => schema,
    hasSchema: () => hasSchema,
    isSchemaPublic,

    /** Identifies the client of a metered route, and waits while its free allowance is in debt. */
    async contextFor<Given extends GatewayRequest>(request: Given, honoursKeys = false) {
      const startedAt = performance.now();
      const known = await identify(request.req);
      const waiting = request.waitTurn(payerIdOf(known));
      const refusal =
        (waiting && (await waiting)) ??
        maintenanceRefusal(services.policy.maintenance) ??
        (hasSchema ? undefined : NO_SCHEMA_YET) ??
        deprecations.noteRoute(request, known) ??
        known.refusal;
      const client: GatewayClient<User> = extended(known, {
        refusal,
        idempotency: honoursKeys && Boolean(idempotency) && !known.isAnonymous && !known.isUnverified,
      });
      return { gateway: extended(request, { client, startedAt, allowance: costLimit.meter.allowance }) };
    },

    async setSchema(next: GraphQLSchema): Promise<void> {
      await reloads.inTurn(() => {
        // The meter reports unknown names as it reads the schema, and throws if it cannot price it.
        const hadSchema = hasSchema;
        hasSchema = true;
        try {
          costLimit.meter.setSchema(next);
        } catch (error) {
          hasSchema = hadSchema;
          throw error;
        }
        deprecations.markFields(next);
        schema = next;
        replaceSchema(next);
        return reloadTrusted();
      });
      await reloads.retry();
    },
  };
}
