import postgres from 'postgres';
import { describe, expect, onTestFinished, test } from 'vitest';
import { GATEWAY_MIGRATIONS } from '../../src/control-plane/migrations.ts';
import { connectPostgres } from '../../src/platform/database/postgres.ts';
import { publish } from '../support/actions.ts';
import { appForTest, newDatabase, ROOMY_POLICY } from '../support/app.ts';
import { times } from '../support/client.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { programs } from '../support/programs.ts';

const MODES = {
  session: { search: '', default_pool_size: 30 },
  // Fewer server connections than the gateway has, so that they change hands.
  transaction: { search: '?prepare=false', default_pool_size: 3 },
};

describe.skipIf(!programs.pgbouncer || !programs.postgres).each(Object.keys(MODES))(
  'behind PgBouncer in %s mode',
  (pool_mode) => {
    const { search, default_pool_size } = MODES[pool_mode];
    const pooled = async (url) => (await startPgBouncer(url, { pool_mode, default_pool_size })) + search;

    test('concurrent reads, writes and jobs all succeed', async () => {
      const env = { DATABASE_URL: await pooled((await newDatabase()).DATABASE_URL) };
      const app = await appForTest({
        env,
        policy: { ...ROOMY_POLICY, overload: { databaseWaitSeconds: 20 } },
      });
      const members = await Promise.all(times(24, () => app.member()));
      await Promise.all(
        members.map(async (member) => {
          await publish(member);
          await member.data('{ viewer { id } conversations { nodes { hasUnread } } }');
        }),
      );
      await app.jobsDone();
      expect(app.logs.filter(({ level }) => level === 'error')).toEqual([]);
    });

    test('instances that start together migrate, and leave no lock behind', async () => {
      const { DATABASE_URL } = await newDatabase('PostgreSQL', { isMigrated: false });
      const url = await pooled(DATABASE_URL);
      const instances = await Promise.all(times(4, () => connectPostgres(url)));
      const direct = postgres(DATABASE_URL);
      onTestFinished(() => Promise.all([direct.end(), ...instances.map(({ close }) => close())]));

      await Promise.all(instances.map(({ migrate }) => migrate([GATEWAY_MIGRATIONS])));
      const locks = await direct`select from pg_locks join pg_database on database = pg_database.oid
        where locktype = 'advisory' and datname = current_database()`;
      expect(locks).toHaveLength(0);
    });
  },
);
