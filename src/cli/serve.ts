import type { Command } from 'commander';
import { createLogger } from '../platform/log.ts';
import { startGateway } from '../server/gateway.ts';
import { openStores } from '../server/stores.ts';
import { type DemoAccount, openDemo } from '../social/demo/account.ts';
import { readSettings } from './settings.ts';
import { runUntilSignalled } from './signals.ts';

export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('Run the CafeSocial gateway.')
    .option('--no-migrate', 'leave the database as it is')
    .addHelpText(
      'after',
      '\nSettings: HOST, PORT, DATABASE_URL, REDIS_URL, DATA_DIR, CONFIG_FILE, LOG_LEVEL.',
    )
    .action(serve);
}

async function serve({ migrate }: { migrate: boolean }): Promise<void> {
  const { environment, policy } = await readSettings();
  const log = createLogger(environment.logLevel);
  const { databaseUrl, dataDir } = environment;
  if (!databaseUrl)
    log.info({ dataDir }, 'Opening the embedded database. A first start takes a little while');

  const stores = await openStores(environment, log);
  try {
    if (migrate) await stores.migrate();
    const demo = databaseUrl ? undefined : await openDemo(stores.db, dataDir);
    const gateway = await startGateway({ environment, policy, stores, demo, log });
    const stopped = runUntilSignalled(gateway, log);
    if (demo) console.log(welcome(gateway.url, demo));
    await stopped;
  } finally {
    await stores.close();
  }
}

function welcome(url: string, { email, password, token }: DemoAccount): string {
  return `
CafeSocial is running on demo data. Open GraphiQL at ${url}/graphql

The demo member is ${email}, with the password ${password}. Their timeline:

  curl ${url}/graphql -H 'Content-Type: application/json' \\
    -H 'Authorization: Bearer ${token}' \\
    -d '{"query":"{ timeline(first: 3) { nodes { body author { alias } } } }"}'
`;
}
