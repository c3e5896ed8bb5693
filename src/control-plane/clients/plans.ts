import type { ExemptPlan, Plan } from '../../cost-limit/index.ts';
import { badInput } from '../../platform/graphql/errors.ts';
import { parseInput } from '../../platform/graphql/input.ts';
import { DEFAULT_BUCKET, type PlansPolicy, type PlanTerms, planTerms, validPlan } from '../policy/plans.ts';

/** For these terms, an override of null means that there is no limit. */
const NULLABLE_TERMS = ['dailyQuota', 'monthlyQuota', 'maxDebt'];

export interface NamedPlan extends PlanTerms {
  readonly name: string;
}

/** A partner's plan, and where theirs differs from it. */
export interface PlanAssignment {
  readonly plan: string;
  readonly overrides: Partial<PlanTerms>;
}

/** The plans of the policy. */
export class Plans {
  readonly anonymous: NamedPlan;
  readonly member: NamedPlan;
  readonly all: readonly NamedPlan[];
  #free: NamedPlan;

  constructor(policy: PlansPolicy) {
    this.all = Object.entries(policy).map(([name, terms]) => ({ name, ...terms }));
    this.anonymous = { name: 'anonymous', ...policy.anonymous };
    this.member = { name: 'member', ...policy.member };
    this.#free = { name: 'free', ...policy.free };
  }

  /** It changes in place, since its users keep it. */
  replace(policy: PlansPolicy): void {
    const next = new Plans(policy);
    Object.assign(this, next);
    this.#free = next.#free;
  }

  find(name: string): NamedPlan | undefined {
    return this.all.find((plan) => plan.name === name);
  }

  /** For one of the application's users. A name that the policy lacks means the plan `member`. */
  ofUser(plan: string | Plan | ExemptPlan | undefined): NamedPlan {
    if (typeof plan !== 'object') return (plan && this.find(plan)) || this.member;
    const { maxInFlight = this.member.maxInFlight, dailyQuota = null } = plan;
    const { monthlyQuota = null, maxDebt = null, exempt = false } = plan;
    const terms = plan.exempt ? { ...DEFAULT_BUCKET, ...plan } : plan;
    return {
      name: 'custom',
      persistedOnly: false,
      ...terms,
      maxInFlight,
      dailyQuota,
      monthlyQuota,
      maxDebt,
      exempt,
    };
  }

  /** Always a valid plan, however the policy has changed since the overrides were set. */
  of({ plan, overrides }: PlanAssignment): NamedPlan {
    const terms = { ...(this.find(plan) ?? this.#free), ...overrides };
    return { ...terms, maxQueryCost: Math.min(terms.maxQueryCost, terms.capacity) };
  }

  assertExists(name: string): void {
    if (!this.find(name))
      throw badInput('plan', `must be one of ${this.all.map((plan) => plan.name).join(', ')}`);
  }

  /** Changes overrides key by key. Null clears one, but a null quota or `maxDebt` means no limit. */
  override({ plan, overrides }: PlanAssignment, changes: object): Partial<PlanTerms> {
    const kept = Object.entries({ ...overrides, ...changes }).filter(
      ([term, value]) => value !== null || NULLABLE_TERMS.includes(term),
    );
    const changed = parseInput(planTerms.partial(), Object.fromEntries(kept));
    const { name: _, ...terms } = this.of({ plan, overrides: changed });
    parseInput(validPlan, { ...terms, ...changed });
    return changed;
  }
}
