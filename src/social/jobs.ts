import type { Policy } from '../platform/config/policy.ts';
import type { JobHandler } from '../platform/jobs/kinds.ts';
import { counterJobs } from './counters/jobs.ts';
import type { Effects } from './graph/actor.ts';
import { expireNotifications } from './notifications/commands.ts';
import { timelineJobs } from './timeline/jobs.ts';

export function socialJobs(effects: Effects, policy: Policy): JobHandler[] {
  return [...timelineJobs(effects, policy.timeline), ...counterJobs(effects), expireNotifications];
}
