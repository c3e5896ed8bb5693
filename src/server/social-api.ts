import { memoryFailures, redisFailures } from '../social/accounts/guessing/stores.ts';
import { returnsToken } from '../social/accounts/schema.ts';
import { type Session, Sessions } from '../social/accounts/sessions.ts';
import type { DemoAccount } from '../social/demo/account.ts';
import { exampleTabs } from '../social/demo/examples.ts';
import type { Effects } from '../social/graph/actor.ts';
import type { SocialContext } from '../social/graph/context.ts';
import { userIds } from '../social/graph/ids.ts';
import { listenForSignals } from '../social/graph/live.ts';
import { socialJobs } from '../social/jobs.ts';
import { isPersonal, socialResources } from '../social/resources.ts';
import { createSocialSchema, FIELD_LIMITS } from '../social/schema.ts';
import type { Api } from './api.ts';
import { closeEffects } from './effects.ts';
import { createExecutor } from './execution/executor.ts';
import { fileRoutes } from './file-routes.ts';
import type { GatewayOptions } from './gateway.ts';

interface Variations {
  readonly demo?: DemoAccount | undefined;
  readonly executorFor?: typeof createExecutor;
}

export function socialApi(
  { stores, policy, log }: GatewayOptions,
  effects: Effects,
  { demo, executorFor = createExecutor }: Variations = {},
): Api<Session> {
  const { db, redis } = stores;
  const { files } = effects;
  const live = listenForSignals(db, effects, log);
  const sessions = new Sessions(db);
  const failures = redis ? redisFailures(redis.runScript) : memoryFailures();
  const schema = createSocialSchema();
  const execute = executorFor(schema);
  return {
    schema: { current: schema },
    users: {
      async verify(token) {
        const session = await sessions.tokens.verify(token);
        return (
          session && { id: userIds.format(session.memberId), user: session, isSuspended: session.isSuspended }
        );
      },
      isFamiliar: (token) => sessions.tokens.isFamiliar(token),
    },
    defaults: { fieldLimits: FIELD_LIMITS, maxPageSize: 100 },
    graphiql: { title: 'CafeSocial', defaultTabs: exampleTabs(demo) },
    mayStoreResult: (plan) => !returnsToken(plan),
    hasSubscriptions: true,
    isPersonal,
    resources: socialResources(schema, db, files),
    routes: files && fileRoutes(db, files),
    jobs: socialJobs(effects, policy),
    onListening(url) {
      if (!files || files.links.base) return;
      files.links.base = url;
      if (/\/\/(0\.0\.0\.0|\[::\]):/.test(url))
        log.warn({ url }, 'Set PUBLIC_URL, or links to photos will not work');
    },
    close: () => closeEffects(effects),
    async execute(admission, { hangUp }) {
      const { user: session, address } = admission.client;
      const accounts = { db, sessions, failures, address };
      const contextValue: SocialContext = {
        viewer: { ...effects, db, id: session?.memberId ?? null },
        session,
        accounts,
        admission,
        live,
        hangUp,
      };
      return execute(admission, contextValue);
    },
  };
}
