import type { z } from 'zod';
import type { Migrations } from '../platform/database/database.ts';
import { assertMigrated } from '../platform/database/migrations.ts';
import { createLogger, type Logger } from '../platform/log.ts';
import { Directory } from './clients/directory.ts';
import { Plans } from './clients/plans.ts';
import { parseEnvironment } from './environment.ts';
import { ResumedStore } from './ledger/resumed-store.ts';
import { GATEWAY_MIGRATIONS } from './migrations.ts';
import { LivePolicy, type PreparePolicy } from './policy/live-policy.ts';
import type { LoadedPolicy, PolicySources } from './policy/load-policy.ts';
import { openStores } from './stores.ts';

/** The options that a gateway and a worker share. */
export interface ProcessOptions<Sections extends z.ZodRawShape = z.ZodRawShape>
  extends PolicySources<Sections> {
  /** The variables to read `PORT`, `DATABASE_URL` and the rest from. By default, `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The application's own Drizzle migrations. They run after the gateway's. */
  readonly migrations?: Migrations;
  /** False leaves the database as it is, and fails if the gateway's tables are not up to date. */
  readonly migrate?: boolean;
  /** A pino logger. By default, JSON lines on standard output, at `LOG_LEVEL`. */
  readonly log?: Logger;
}

export type Resources<Sections extends z.ZodRawShape = z.ZodRawShape> = Awaited<
  ReturnType<typeof openResources<Sections>>
>;

/** Reads the settings, opens the stores and migrates the database. */
export async function openResources<Sections extends z.ZodRawShape>(options: ProcessOptions<Sections>) {
  // biome-ignore lint/style/noProcessEnv: It is this option's default.
  const environment = parseEnvironment(options.env ?? process.env);
  const { log = createLogger(environment.logLevel), migrations, migrate = true } = options;
  const live = await LivePolicy.load(environment, options, log);
  const { policy } = live.current;
  if (!environment.databaseUrl) log.info({ dataDir: environment.dataDir }, 'Opening the embedded database');
  const stores = await openStores(environment, policy, log);
  try {
    if (migrate) await stores.migrate(migrations ? [GATEWAY_MIGRATIONS, migrations] : [GATEWAY_MIGRATIONS]);
    else await assertMigrated(stores.db, GATEWAY_MIGRATIONS);
  } catch (error) {
    await stores.close();
    throw error;
  }
  const directory = new Directory(stores.db, new Plans(policy.plans), log);
  await directory.refresh();
  live.onChange((next) => () => directory.plans.replace(next.policy.plans));
  const reloads: Pick<typeof live, 'inTurn' | 'isRejected' | 'reload' | 'retry' | 'watch'> = live;
  return {
    ...stores,
    budgets: stores.redis?.budgets ?? (await ResumedStore.open(stores.db)),
    close: () => directory.stop().then(stores.close),
    environment,
    log,
    directory,
    reloads,
    get policy() {
      return live.current.policy;
    },
    get written() {
      return live.current.written;
    },
    get sections() {
      return live.current.sections;
    },
    onPolicyChange: (prepare: PreparePolicy<LoadedPolicy<Sections>>) => live.onChange(prepare),
  };
}
