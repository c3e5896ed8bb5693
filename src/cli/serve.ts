import type { Command } from 'commander';
import { messageOf } from '../platform/errors.ts';
import { createLogger } from '../platform/log.ts';
import { startGateway } from '../server/gateway.ts';
import type { DemoAccount } from '../social/demo/account.ts';
import { readSettings } from './settings.ts';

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
  const gateway = await startGateway({ environment, policy, migrate, log });

  process.on('SIGHUP', () => {
    gateway.loadTrustedDocuments().catch((error: unknown) => {
      log.error({ reason: messageOf(error) }, 'Kept the trusted documents as they were');
    });
  });
  // The listeners stay: Ctrl-C under npm arrives twice, and the second must not cut the stop short.
  const stopSignal = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));

  log.info({ url: gateway.url }, 'Listening');
  if (gateway.demo) console.log(welcome(gateway.url, gateway.demo));
  log.info({ signal: await stopSignal }, 'Stopping');
  await gateway.stop();
  log.info('Stopped');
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
