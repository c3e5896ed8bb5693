import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import postgres from 'postgres';
import { freePort, temporaryFolder, watch } from './processes.ts';
import { programs } from './programs.ts';

/** PostgreSQL will not run as root. */
const NOBODY = 65534;

/** A private PostgreSQL server. */
export async function startPostgres() {
  const port = await freePort();
  const folder = temporaryFolder();
  const asUser = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: folder } : {};
  if (asUser.uid) chownSync(folder, NOBODY, NOBODY);
  const initdb = join(dirname(programs.postgres), 'initdb');
  await promisify(execFile)(
    initdb,
    ['-D', folder, '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    asUser,
  );

  let server;
  async function start() {
    const options = ['-D', folder, '-p', port, '-h', '127.0.0.1', '-k', '', '-F', '-N', '200'];
    server = watch(spawn(programs.postgres, options, asUser));
    await server.printed(/ready to accept connections/);
  }
  await start();
  return { url: `postgres://test@127.0.0.1:${port}/postgres`, start, stop: () => server.end('SIGQUIT') };
}

const created = [];

/** The URL of a new database on a server: an empty one, or a copy. */
export async function createDatabase(serverUrl, template = 'template1') {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const sql = postgres(serverUrl);
  await sql`create database ${sql(name)} template ${sql(template)}`;
  await sql.end();
  created.push({ serverUrl, name });
  return serverUrl.replace(/\w+$/, name);
}

/** Drops those that this process has made on a server. */
export async function dropDatabases(serverUrl) {
  const sql = postgres(serverUrl);
  for (const { name } of created.splice(0).filter((it) => it.serverUrl === serverUrl))
    await sql`drop database ${sql(name)} with (force)`;
  await sql.end();
}
