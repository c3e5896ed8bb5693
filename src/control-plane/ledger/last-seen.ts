import { eq, max } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { onlyRow } from '../../platform/database/sql.ts';
import { tenantUsage, usage } from './tables.ts';

/** The last minute in which the ledger names a client, on its own or as a tenant's user. */
export async function lastSeen(db: Database, clientId: string): Promise<Date | null> {
  const { minute: alone } = onlyRow(
    await db
      .select({ minute: max(usage.minute) })
      .from(usage)
      .where(eq(usage.clientId, clientId)),
  );
  const { minute: inTenant } = onlyRow(
    await db
      .select({ minute: max(tenantUsage.minute) })
      .from(tenantUsage)
      .where(eq(tenantUsage.userId, clientId)),
  );
  return alone && (!inTenant || alone > inTenant) ? alone : inTenant;
}
