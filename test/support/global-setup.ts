import { chmodSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GATEWAY_MIGRATIONS } from '../../src/control-plane/migrations.ts';
import { openEmbedded } from '../../src/platform/database/embedded.ts';
import { connectPostgres } from '../../src/platform/database/postgres.ts';
import { SOCIAL_MIGRATIONS } from '../../src/social/app/policy.ts';
import { createDatabase, startPostgres } from './postgres.ts';
import { programs } from './programs.ts';

/** Makes what is slow to make, once: a PostgreSQL server to share, and a migrated database of each kind to copy. */
export default async function setUp({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), 'cafesocial-'));
  chmodSync(folder, 0o711);
  process.env.CAFESOCIAL_TEST_FOLDER = folder;

  const [postgres] = await Promise.all([
    programs.postgres && preparePostgres(provide),
    prepareEmbedded(join(folder, 'template'), provide),
  ]);

  return async () => {
    await postgres?.stop();
    await rm(folder, { recursive: true, force: true });
  };
}

async function preparePostgres(provide) {
  const postgres = await startPostgres();
  const url = await createDatabase(postgres.url);
  const template = await connectPostgres(url);
  await template.migrate([GATEWAY_MIGRATIONS, SOCIAL_MIGRATIONS]);
  await template.close();
  provide('postgresUrl', postgres.url);
  provide('postgresTemplate', url.split('/').at(-1));
  return postgres;
}

async function prepareEmbedded(folder, provide) {
  const embedded = await openEmbedded(folder);
  await embedded.migrate([GATEWAY_MIGRATIONS, SOCIAL_MIGRATIONS]);
  await embedded.close();
  provide('embeddedTemplate', folder);
}
