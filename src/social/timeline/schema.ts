import type { Builder } from '../graph/builder.ts';
import { requireMember } from '../graph/context.ts';
import { paged } from '../paging/schema.ts';
import { timelineOf } from './queries.ts';

export function addTimeline(builder: Builder): void {
  builder.queryField('timeline', (t) =>
    t.field({
      type: 'PostConnection',
      nullable: true,
      description:
        "The viewer's own posts and those of the members they follow, from the last 30 days, newest first.",
      ...paged(t.arg),
      resolve: (_, page, context) => timelineOf(requireMember(context), page),
    }),
  );
}
