import { fileURLToPath } from 'node:url';
import type { Migrations } from '../platform/database/database.ts';

export const GATEWAY_MIGRATIONS: Migrations = {
  name: 'gateway',
  folder: fileURLToPath(new URL('../../drizzle/gateway', import.meta.url)),
};
