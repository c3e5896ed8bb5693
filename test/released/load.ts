import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import postgres from 'postgres';
import { openCluster } from '../../src/platform/database/cluster.ts';
import { newDatabase } from '../support/app.ts';
import { temporaryFolder } from '../support/processes.ts';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

/** A release's sample. Its webhooks will go to `receiverUrl`. */
export function sampleOf(release, receiverUrl) {
  const read = (name) => readFileSync(new URL(`${release}/${name}`, import.meta.url), 'utf8');
  const stores = JSON.parse(read('stores.json'));
  // In whole minutes, because the ledger has a row for each minute.
  const later = (time) => Number(time) + Math.floor((Date.now() - stores.savedAt) / MINUTE_MS) * MINUTE_MS;

  function dump() {
    const shift = later(0);
    return read('database.sql')
      .replace(/'(\d{4}-\d\d-\d\d) ([\d:.]+)\+00'/g, (_, day, time) => {
        return `'${new Date(Date.parse(`${day}T${time}Z`) + shift).toISOString()}'`;
      })
      .replace(/(?<="since": )\d+/g, (time) => Number(time) + shift)
      .replace(/http:\/\/127\.0\.0\.1:\d+/g, receiverUrl);
  }

  function writeFiles(folder, files, encoding) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content, encoding);
    }
    return folder;
  }

  async function loadRedis(client) {
    // A quota that is counted for tomorrow applies today too, so midnight may pass during the test.
    const soon = new Date(Date.now() + 30 * MINUTE_MS);
    const day = Math.floor(soon / DAY_MS);
    const monthEnd = Date.UTC(soon.getUTCFullYear(), soon.getUTCMonth() + 1);
    const quotas = {
      daily: { period: day, endsAt: (day + 1) * DAY_MS },
      monthly: { period: monthEnd, endsAt: monthEnd },
    };
    for (const { key, type, value, expiresAt } of stores.redis) {
      const quota = quotas[key.split(':').at(-1)];
      if (type === 'string')
        await client.set(key, quota ? value.replace(/^\d+/, quota.period) : value.replace(/\d+$/, later));
      else if (type === 'list') await client.rpush(key, value.map(later));
      else if (type === 'hash') await client.hset(key, value);
      else await client.zadd(key, later(value[1]), value[0]);
      await client.pexpireat(key, quota?.endsAt ?? later(expiresAt));
    }
  }

  return {
    ...JSON.parse(read('clients.json')),
    cluster: stores.cluster,
    adminToken: stores.dataDir['admin-token'].trim(),
    demo: JSON.parse(stores.dataDir['demo.json']),

    /** Resolves with the variables for `serve`. */
    async loadIntoServers(redis) {
      const { DATABASE_URL } = await newDatabase('PostgreSQL', { isMigrated: false });
      const session = postgres(DATABASE_URL, { max: 1 });
      await session.unsafe(dump()).finally(() => session.end());
      await loadRedis(redis.client);
      return {
        DATABASE_URL,
        REDIS_URL: redis.url,
        STORAGE_URL: writeFiles(temporaryFolder(), stores.files, 'base64'),
        ADMIN_TOKEN: stores.dataDir['admin-token'].trim(),
        SIGNING_SECRET: stores.dataDir['signing-secret'].trim(),
      };
    },

    /** Resolves with the variables for `serve`, and the version of the format that the cluster has. */
    async loadIntoDataDir() {
      const DATA_DIR = writeFiles(temporaryFolder(), stores.dataDir, 'utf8');
      writeFiles(join(DATA_DIR, 'files'), stores.files, 'base64');
      const client = await openCluster(join(DATA_DIR, 'postgres'));
      const { rows } = await client.query(`select ${Object.keys(stores.cluster)} from pg_control_system()`);
      await client.exec(dump()).finally(() => client.close());
      return { variables: { DATA_DIR }, cluster: rows[0] };
    },
  };
}
