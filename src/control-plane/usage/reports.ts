import { budgetReport } from '../../cost-limit/index.ts';
import type { Api } from '../../gateway/graphql/api.ts';
import type { Services } from '../../gateway/services.ts';
import { isReservedId } from '../clients/ids.ts';
import type { NamedPlan } from '../clients/plans.ts';
import { hasOwnUsage } from '../ledger/queries.ts';
import { type Periods, usageReport } from '../ledger/report.ts';
import { lastKnownPlan, partnerOf } from './clients.ts';

const TOP_OPERATIONS = 20;

/** Whom a report is about. Only its own credential tells the plan of a client that is not a partner. */
export interface Subject {
  readonly id: string;
  readonly plan?: NamedPlan | undefined;
}

type Reports = ReturnType<typeof createReports>;
export type BudgetReport = Awaited<ReturnType<Reports['budget']>>;
export type OwnReport = Awaited<ReturnType<Reports['client']>>;
export type Heading = ReturnType<typeof headingOf>;

export function headingOf({ policy }: Services, { from, to, period }: Periods) {
  return {
    mode: policy.mode === 'enforce' ? ('enforce' as const) : ('observe' as const),
    from: from.toISOString(),
    to: to.toISOString(),
    period,
  };
}

/** The reports that a client may read about itself. */
export function createReports({ meter }: Api, services: Services) {
  const { db, directory, ledger, clientSettings } = services;
  // Budgets in memory start again with the process, and the ledger does not.
  const countedSince = services.redis ? null : new Date().toISOString();

  async function read(id: string, plan: NamedPlan | undefined) {
    const left = plan && (await meter.readBudget({ id, plan }));
    return { plan: plan ?? null, budget: left ? budgetReport(left) : null };
  }

  /** A tenant's user has a bucket under the tenant, and an unverified key has one under each address. */
  async function hasOwnBucket(id: string): Promise<boolean> {
    const isUnverified = id.startsWith('key:') && !clientSettings.hasTerms(id);
    if (isReservedId(id) || (isUnverified && services.policy.mode === 'enforce')) return false;
    return hasOwnUsage(db, id);
  }

  async function budget({ id, plan: given }: Subject) {
    const partner = given ? undefined : await partnerOf(services, id);
    const plan = given ?? (partner && directory.plans.of(partner));
    const lastPlan = !plan && (await hasOwnBucket(id)) && (await lastKnownPlan(services, id));
    return { ...(await read(id, plan)), lastKnown: lastPlan ? await read(id, lastPlan) : null, countedSince };
  }

  return {
    budget,

    async client(subject: Subject, periods: Periods, first = TOP_OPERATIONS) {
      await ledger.flush();
      const usage = await usageReport(db, { ...periods, clientId: subject.id }, first);
      const client = { id: subject.id, name: (await partnerOf(services, subject.id))?.name ?? null };
      return { client, ...(await budget(subject)), ...headingOf(services, periods), ...usage };
    },
  };
}
