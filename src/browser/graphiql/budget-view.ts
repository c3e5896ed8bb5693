import type { QuotaReport } from '../../cost-limit/settlement/report.ts';
import { bucketNow } from '../bucket.ts';
import { bar, type Child, figure } from '../dom.ts';
import { counted, number } from '../format.ts';
import { note } from './parts.ts';
import { isCurrent, type State } from './state.ts';

export function budgetView(state: State): Child[] {
  const { budget } = state;
  if (!budget?.cost.throttleStatus || !isCurrent(state, budget.headers))
    return [note('The next response will report it.')];
  const { throttleStatus, daily, monthly } = budget.cost;
  const { points, capacity, caption } = bucketNow({ ...throttleStatus, at: budget.at });
  return [
    figure(number(points), `of ${counted(capacity, 'point')}`),
    bar(points / capacity),
    note(caption),
    daily && quotaNote(daily, 'today'),
    monthly && quotaNote(monthly, 'this month'),
  ];
}

const quotaNote = ({ remaining, limit }: QuotaReport, period: string) =>
  note(`${number(remaining)} of ${number(limit)} left ${period}`);
