import { memoryFailures, redisFailures } from '../social/accounts/guessing/stores.ts';
import { returnsToken } from '../social/accounts/schema.ts';
import { type Session, Sessions } from '../social/accounts/sessions.ts';
import type { DemoAccount } from '../social/demo/account.ts';
import { exampleTabs } from '../social/demo/examples.ts';
import type { SocialContext } from '../social/graph/context.ts';
import { userIds } from '../social/graph/ids.ts';
import { createSocialSchema, FIELD_LIMITS } from '../social/schema.ts';
import type { Api } from './api.ts';
import type { Stores } from './stores.ts';

export function socialApi({ db, redis }: Stores, demo?: DemoAccount): Api<Session> {
  const sessions = new Sessions(db);
  const failures = redis ? redisFailures(redis.runScript) : memoryFailures();
  return {
    schema: createSocialSchema(),
    users: {
      async verify(token) {
        const session = await sessions.tokens.verify(token);
        return session && { id: userIds.format(session.memberId), user: session };
      },
      isFamiliar: (token) => sessions.tokens.isFamiliar(token),
    },
    fieldLimits: FIELD_LIMITS,
    graphiql: { title: 'CafeSocial', defaultTabs: exampleTabs(demo) },
    returnsSecret: returnsToken,
    context(admission): SocialContext {
      const { user: session, address } = admission.client;
      const accounts = { db, sessions, failures, address };
      return { viewer: { db, id: session?.memberId ?? null }, session, accounts, admission };
    },
  };
}
