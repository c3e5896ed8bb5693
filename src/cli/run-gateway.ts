import { setFlagsFromString } from 'node:v8';
import type { Logger } from '../platform/log.ts';

interface RunningGateway {
  readonly url: string;
  readonly adminUrl: string;
  readonly services: { readonly log: Logger };
  reload(): Promise<void>;
  stop(): Promise<void>;
}

export const SETTINGS_HELP = `
Settings: HOST, PORT, DATABASE_URL, REDIS_URL, DATA_DIR, CONFIG_FILE, LOG_LEVEL,
TRUSTED_PROXIES, ADMIN_TOKEN, METRICS_TOKEN, ADMIN_PORT.
docs/metering/configuration.md has the rest.`;

/** Serves until SIGINT or SIGTERM, and reloads on SIGHUP. */
export async function runGateway(gateway: RunningGateway, welcome?: string): Promise<void> {
  const { url, adminUrl } = gateway;
  const { log } = gateway.services;
  // By default, V8 lets garbage grow to several times the live heap before it collects.
  setFlagsFromString('--heap-growing-percent=25');
  // After one slow moment, V8 may decide that a request's objects live long, and then collects them at great cost.
  setFlagsFromString('--no-allocation-site-pretenuring');
  process.on('SIGHUP', gateway.reload);
  const stopping = stopSignal();
  log.info({ adminUrl, url }, 'Listening');
  if (welcome) console.log(welcome);
  log.info({ signal: await stopping }, 'Stopping');
  await gateway.stop();
  // What `console` has queued for a pipe that nobody reads would keep the process alive.
  setTimeout(() => process.exit(), 1000).unref();
}

/** The listeners are kept: under npm, Ctrl-C arrives twice, and the second must not cut the stop short. */
export function stopSignal(): Promise<string> {
  return new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
}
