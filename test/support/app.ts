import { cpSync } from 'node:fs';
import { afterAll, beforeAll, describe, inject, onTestFinished } from 'vitest';
import { gatewayJobs } from '../../src/gateway/start-gateway.ts';
import { createLogger } from '../../src/platform/log.ts';
import { createCafeSocial } from '../../src/social/app/create-cafesocial.ts';
import { socialJobs } from '../../src/social/app/jobs.ts';
import { FIELD_LIMITS } from '../../src/social/app/policy.ts';
import { users } from '../../src/social/core/tables/people.ts';
import { NO_PASSWORD } from '../../src/social/people/accounts/passwords.ts';
import { Sessions } from '../../src/social/people/accounts/sessions.ts';
import { ADMIN_TOKEN, adminOf } from './admin.ts';
import { bearer, clientOf } from './client.ts';
import { jobsOf } from './jobs.ts';
import { createDatabase } from './postgres.ts';
import { temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';

const ROOMY = { capacity: 1e9, refillPerSecond: 1e6, maxQueryCost: 1e6, maxInFlight: 1000, dailyQuota: null };
/** For tests that are not about budgets. */
export const ROOMY_POLICY = {
  plans: { anonymous: ROOMY, member: ROOMY, free: ROOMY },
  fieldLimits: Object.fromEntries(Object.keys(FIELD_LIMITS).map((field) => [field, null])),
};

/** The event loop is also the tests' own, on a machine that runs several at once. */
const BUSY_MACHINE = { maxEventLoopLagMs: 60_000 };

/** On a busy disk, a new Cluster node can be silent for over a second. That must not count as an outage. */
const PATIENT_WITH_REDIS = { redisSeconds: 10 };

/** So slow to refill that a test can count its points exactly. */
export const stillPlan = (capacity, more = {}) => ({
  capacity,
  maxQueryCost: capacity,
  refillPerSecond: 0.001,
  ...more,
});

/** The variables that name a new database. */
export async function newDatabase(
  kind = programs.postgres ? 'PostgreSQL' : 'PGlite',
  { isMigrated = true } = {},
) {
  if (kind === 'PostgreSQL')
    return {
      DATABASE_URL: await createDatabase(
        inject('postgresUrl'),
        isMigrated ? inject('postgresTemplate') : undefined,
      ),
    };
  const DATA_DIR = temporaryFolder();
  cpSync(inject('embeddedTemplate'), DATA_DIR, { recursive: true });
  return { DATA_DIR };
}

/** A gateway in this process, on a free port. */
export async function startApp({
  policy: givenPolicy = ROOMY_POLICY,
  database,
  env = {},
  pushers,
  plugins,
  create = createCafeSocial,
  hasWorker = true,
} = {}) {
  const variables = {
    ...(env.DATABASE_URL ? {} : await newDatabase(database)),
    PORT: '0',
    ADMIN_TOKEN,
    ...env,
  };
  const logs = [];
  const log = createLogger('info', { write: (line) => logs.push(JSON.parse(line)) });
  const policy = {
    ...givenPolicy,
    overload: { ...BUSY_MACHINE, ...givenPolicy.overload },
    ...(env.REDIS_URL && { timeouts: { ...PATIENT_WITH_REDIS, ...givenPolicy.timeouts } }),
  };
  let ownJobs = [];
  const options = { env: variables, policy, log, worker: hasWorker, plugins };
  const gateway = await create(options, ({ sections }, effects) => {
    ownJobs = socialJobs(Object.assign(effects, pushers && { pushers }), sections.timeline);
  });
  const { services: stores } = gateway;
  const { db } = stores;
  const endpoint = `${gateway.url}/graphql`;
  let members = 0;

  return {
    ...gateway,
    variables,
    endpoint,
    db,
    logs,
    stores,
    ...jobsOf(stores, [...gatewayJobs(stores), ...ownJobs], log),
    anonymous: clientOf(endpoint),
    ...adminOf(gateway),
    /** A member who is logged in, made without the cost of hashing a password. */
    async member(alias = `member${++members}`, profile = {}) {
      const row = { alias, email: `${alias}@example.com`, passwordHash: NO_PASSWORD, ...profile };
      const [{ id }] = await db.insert(users).values(row).returning();
      const token = await new Sessions(db).issue(db, id);
      return { ...clientOf(endpoint, bearer(token)), alias, id: `usr_${id}`, token };
    },
  };
}

/** A gateway for the length of one test. */
export async function appForTest(options) {
  const app = await startApp(options);
  onTestFinished(app.stop);
  return app;
}

/** A gateway for the length of a suite. The object is filled in before the suite's first test. */
export function appForSuite(options) {
  const app = {};
  beforeAll(async () => void Object.assign(app, await startApp(options)));
  afterAll(() => app.stop?.());
  return app;
}

export function onBothDatabases(name, suite) {
  describe(`${name}, on PGlite`, () => suite(appForSuite({ database: 'PGlite' })));
  describe.skipIf(!programs.postgres)(`${name}, on PostgreSQL`, () =>
    suite(appForSuite({ database: 'PostgreSQL' })),
  );
}
