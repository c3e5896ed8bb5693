import { z } from 'zod';
import type { Refusal } from '../../cost-limit/index.ts';

const A_TIME = 'expected a time with its zone, such as 2027-01-05T02:00:00Z';

export const maintenanceSchema = z
  .strictObject({
    until: z
      .union([z.iso.datetime({ offset: true, error: A_TIME }), z.date()], A_TIME)
      .transform((time) => new Date(time)),
    message: z.string().min(1).max(1000).default('The API is down for maintenance.'),
  })
  .nullable()
  .default(null);

/** Undefined if there is no maintenance, or its time is over. */
export function maintenanceRefusal(maintenance: z.output<typeof maintenanceSchema>): Refusal | undefined {
  if (!maintenance) return undefined;
  const retryAfterMs = +maintenance.until - Date.now();
  if (retryAfterMs <= 0) return undefined;
  return { code: 'SERVICE_UNAVAILABLE', kind: 'unavailable', message: maintenance.message, retryAfterMs };
}
