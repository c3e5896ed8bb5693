import type { IncomingMessage } from 'node:http';
import {
  type ApplicationServices,
  createGateway,
  type ProcessOptions,
  useJit,
  usePublicCaching,
} from '../../gateway/index.ts';
import type { Variables } from '../../platform/settings.ts';
import { networkOf } from '../../utils/address.ts';
import { extended } from '../../utils/extended.ts';
import type { Effects } from '../core/events/effects.ts';
import type { Session, SocialContext } from '../core/graph/context.ts';
import { requiredScopesIn, useReadScope } from '../core/graph/scopes.ts';
import type { DemoAccount } from '../demo/account.ts';
import { exampleTabs } from '../demo/examples.ts';
import { listenForSignals } from '../feeds/live.ts';
import { memoryFailures, redisFailures } from '../people/accounts/guessing.ts';
import { returnsToken } from '../people/accounts/schema.ts';
import { Sessions } from '../people/accounts/sessions.ts';
import { useSignUpCheck } from '../people/accounts/sign-up-check.ts';
import { closeEffects, openEffects } from './effects.ts';
import { parseSocialEnvironment } from './environment.ts';
import { fileRoutes } from './file-routes.ts';
import { useFreshSession } from './fresh-session.ts';
import { identifyMembers } from './identify.ts';
import { socialJobs } from './jobs.ts';
import { oauthRoutes } from './oauth/routes.ts';
import { robotsRoute, socialPages } from './pages/routes.ts';
import { ESSENTIAL_FIELDS, type POLICY_SECTIONS, WEBHOOK_EVENTS, withSocialSettings } from './policy.ts';
import { isPersonal, socialResources } from './resources.ts';
import { createSocialSchema } from './schema.ts';

interface CafeSocialOptions extends ProcessOptions {
  readonly env: Variables;
  readonly worker?: boolean;
  readonly plugins?: readonly object[];
}

/** Runs before the gateway listens. It may add demo data, and return the account that GraphiQL's examples use. */
type Prepare = (services: ApplicationServices, effects: Effects) => Promise<DemoAccount | undefined>;

/** CafeSocial, as an application on the gateway. */
export function createCafeSocial(options: CafeSocialOptions, prepare?: Prepare) {
  const socialEnvironment = parseSocialEnvironment(options.env);
  const schema = createSocialSchema();
  return createGateway<Session, typeof POLICY_SECTIONS>({
    ...withSocialSettings(options),
    schema,
    webhookEvents: WEBHOOK_EVENTS,
    essentialFields: ESSENTIAL_FIELDS,
    requiredScopes: requiredScopesIn(schema),
    idempotency: ({ price }) => !returnsToken(price.plan),
    async setup(services) {
      const { db, databaseShares, directory, redis, sections, log } = services;
      const effects = await openEffects(services, socialEnvironment);
      const demo = await prepare?.(services, effects);
      const { files } = effects;
      const live = listenForSignals(db, effects, log);
      const sessions = new Sessions(db);
      const failures = redis ? redisFailures(redis.runScript) : memoryFailures();
      let listeningUrl = '';
      const siteUrl = () => socialEnvironment.publicUrl ?? listeningUrl;
      const accountsAt = (address: string, { headers }: IncomingMessage, isThroughPartner = false) => ({
        db,
        sessions,
        failures,
        address,
        isThroughPartner,
        userAgent: headers['user-agent'],
      });
      const oauth = oauthRoutes({
        directory,
        grants: sessions.grants,
        issuer: siteUrl,
        accountsFor: (exchange) => accountsAt(networkOf(exchange.callerIp()), exchange.req),
      });
      return {
        ...identifyMembers(sessions),
        context: ({
          gateway: { client, req },
        }): Pick<SocialContext, 'viewer' | 'accounts' | 'live' | 'directory'> => ({
          viewer: extended(effects, {
            db,
            id: client.user?.memberId ?? null,
            share: databaseShares.of(client),
            scopes: client.scopes,
          }),
          accounts: accountsAt(
            client.address,
            req,
            Boolean(client.partnerId) || client.id.startsWith('prt_'),
          ),
          live,
          directory,
        }),
        plugins: [
          useJit(),
          useReadScope(),
          useFreshSession(sessions),
          useSignUpCheck(db),
          databaseShares.plugin,
          usePublicCaching(isPersonal),
        ],
        graphiql: { title: 'CafeSocial', defaultTabs: exampleTabs(demo) },
        resources: socialResources(schema, services, files),
        pages: socialPages(services, siteUrl),
        routes: { ...robotsRoute(siteUrl), ...oauth, ...(files && fileRoutes(db, files)) },
        ownCors: Object.keys(oauth),
        jobs: socialJobs(effects, sections.timeline),
        onListening(url) {
          if (socialEnvironment.publicUrl) return;
          listeningUrl = url;
          if (files) files.links.base = url;
          if (/\/\/(0\.0\.0\.0|\[::\]):/.test(url))
            log.warn({ url }, 'Set PUBLIC_URL, or OAuth and links to photos and pages will not work');
        },
        onStop: () => closeEffects(effects),
      };
    },
  });
}
