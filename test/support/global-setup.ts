import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openEmbedded } from '../../src/platform/database/embedded.ts';
import { connectPostgres } from '../../src/platform/database/postgres.ts';
import { createDatabase, startPostgres } from './postgres.ts';
import { programs } from './programs.ts';

/** Makes what is slow to make, once: a PostgreSQL server to share, and a migrated database of each kind to copy. */
export default async function setUp({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), 'cafesocial-'));
  chmodSync(folder, 0o711);
  process.env.CAFESOCIAL_TEST_FOLDER = folder;

  const postgres = programs.postgres && (await startPostgres());
  provide('postgresUrl', postgres?.url);
  if (postgres) {
    const url = await createDatabase(postgres.url);
    const template = await connectPostgres(url);
    await template.migrate();
    await template.close();
    provide('postgresTemplate', url.split('/').at(-1));
  }

  const embedded = await openEmbedded(join(folder, 'template'));
  await embedded.migrate();
  await embedded.close();
  provide('embeddedTemplate', join(folder, 'template'));

  return async () => {
    await postgres?.stop();
    rmSync(folder, { recursive: true, force: true });
  };
}
