import { sql } from 'drizzle-orm';
import type { Services } from '../../gateway/services.ts';
import { isAnyOf } from '../../platform/database/sql.ts';
import { partnerIds } from '../clients/ids.ts';
import type { NamedPlan } from '../clients/plans.ts';
import { partners } from '../clients/tables.ts';
import { lastSeen } from '../ledger/last-seen.ts';
import { listOf, periodsOf } from '../ledger/report.ts';
import { newestMinutes } from '../traffic/newest.ts';
import { idsContaining, lastPlanOf } from '../traffic/recorded-clients.ts';

const MAX_MATCHES = 20;

export type SearchReport = Awaited<ReturnType<typeof searchClients>>;

export async function partnerOf({ directory }: Services, clientId: string) {
  const id = partnerIds.read(clientId);
  return id === undefined ? undefined : directory.find(id);
}

/** Returns a function that describes any of these clients. Only partners have names. */
export async function describerOf({ db, clientSettings }: Services, ids: readonly string[]) {
  const keys = ids.flatMap((id) => partnerIds.read(id) ?? []);
  const found = await db.select().from(partners).where(isAnyOf(partners.id, keys));
  const byId = new Map(found.map((partner) => [partnerIds.format(partner.id), partner]));
  return (id: string) => ({
    id,
    name: byId.get(id)?.name ?? null,
    suspended: byId.get(id)?.suspended ?? clientSettings.isSuspended(id),
  });
}

/** Whether a client has been set up, or has sent a request that is still on record. */
export async function isKnown(services: Services, id: string): Promise<boolean> {
  const { db, clientSettings } = services;
  return Boolean(
    id === 'anonymous' ||
      (await partnerOf(services, id)) ||
      (await lastSeen(db, id)) ||
      (await clientSettings.find(id)) ||
      (await lastPlanOf(db, id)),
  );
}

/** The terms of a client whose credential is not at hand, from what was set for it and what it last used. */
export async function lastKnownPlan(services: Services, id: string): Promise<NamedPlan | undefined> {
  const { db, directory, clientSettings } = services;
  const partner = await partnerOf(services, id);
  if (partner) return directory.plans.of(partner);
  const name = (await clientSettings.find(id))?.plan ?? (await lastPlanOf(db, id));
  const plan = name === undefined ? undefined : directory.plans.find(name);
  return plan && clientSettings.planOf(id, plan);
}

/** The client with this id. Failing that, the partners with this text in their names, and recent clients with it in their ids. */
export async function searchClients(services: Services, text: string) {
  const ids = (await isKnown(services, text)) ? [text] : await idsMatching(services, text);
  return listOf(ids.map(await describerOf(services, ids)), MAX_MATCHES);
}

async function idsMatching({ db }: Services, text: string): Promise<string[]> {
  const named = await db
    .select({ id: partners.id })
    .from(partners)
    .where(sql`strpos(lower(${partners.name}), lower(${text})) > 0`)
    .orderBy(sql`length(${partners.name})`, partners.id)
    .limit(MAX_MATCHES + 1);
  const recent = await idsContaining(db, await newestMinutes(db, periodsOf('month')), text, MAX_MATCHES + 1);
  return [...new Set([...named.map(({ id }) => partnerIds.format(id)), ...recent])];
}
