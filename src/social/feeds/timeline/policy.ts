import { z } from 'zod';
import { count, section } from '../../../platform/settings.ts';

export const DEFAULT_INBOX_SIZE = 800;

export const timelineSchema = section(
  z.strictObject({ fanOutBelow: count.default(10_000), inboxSize: count.min(1).default(DEFAULT_INBOX_SIZE) }),
);

export type TimelinePolicy = z.output<typeof timelineSchema>;
