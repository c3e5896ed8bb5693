import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openEmbedded } from '../../src/platform/database/embedded.ts';
import { startPostgres } from './postgres.ts';
import { programs } from './programs.ts';

/** Makes what is slow to make, once: an embedded database to copy, and a PostgreSQL server to share. */
export default async function setUp({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), 'cafesocial-'));
  chmodSync(folder, 0o711);
  process.env.CAFESOCIAL_TEST_FOLDER = folder;

  const postgres = programs.postgres && (await startPostgres());
  provide('postgresUrl', postgres?.url);

  const embedded = await openEmbedded(join(folder, 'template'));
  await embedded.migrate();
  await embedded.close();
  provide('embeddedTemplate', join(folder, 'template'));

  return async () => {
    await postgres?.stop();
    rmSync(folder, { recursive: true, force: true });
  };
}
