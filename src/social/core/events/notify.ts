import { z } from 'zod';
import type { Database } from '../../../platform/database/database.ts';
import { inChunks, isAnyOf } from '../../../platform/database/sql.ts';
import { type JobKind, jobIdFor } from '../../../platform/jobs/kinds.ts';
import type { Effects } from './effects.ts';
import { NOTIFIED } from './signals.ts';
import { devices, notifications } from './tables.ts';

/** Gives an instance time to deliver to the member's open subscription and cancel the push. */
const WAIT_MS = 2000;

export async function notify(
  tx: Database,
  effects: Effects,
  wanted: readonly (typeof notifications.$inferInsert)[],
): Promise<void> {
  for (const rows of inChunks(wanted.filter(({ recipientId, actorId }) => recipientId !== actorId))) {
    const added = await tx
      .insert(notifications)
      .values(rows)
      .onConflictDoNothing()
      .returning({ recipientId: notifications.recipientId, id: notifications.id });
    if (added.length === 0) continue;
    effects.signals.send(tx, NOTIFIED, added);
    await requestPushes(tx, effects, 'notification', added);
  }
}

const request = z.object({ about: z.enum(['notification', 'message']), id: z.int(), recipientId: z.int() });
export type PushRequest = z.output<typeof request>;

export const PUSH: JobKind<PushRequest> = { name: 'push.send', lane: 'leased', payload: request, retries: 5 };

export async function requestPushes(
  tx: Database,
  { pushers, jobs }: Effects,
  about: PushRequest['about'],
  items: readonly { id: number; recipientId: number }[],
): Promise<void> {
  if (Object.keys(pushers).length === 0) return;
  const owners = await tx
    .select({ id: devices.memberId })
    .from(devices)
    .where(
      isAnyOf(
        devices.memberId,
        items.map(({ recipientId }) => recipientId),
      ),
    );
  const reachable = new Set(owners.map(({ id }) => id));
  for (const { id, recipientId } of items.filter(({ recipientId }) => reachable.has(recipientId))) {
    await jobs.enqueue(
      tx,
      PUSH,
      { about, id, recipientId },
      { id: jobIdFor(PUSH, `${about} ${id}`), startAfter: new Date(Date.now() + WAIT_MS) },
    );
  }
}

/** Cancels the push for an item that has reached an open subscription. */
export async function cancelPush(
  { pushers, jobs }: Effects,
  about: PushRequest['about'],
  id: number,
): Promise<void> {
  if (Object.keys(pushers).length > 0) await jobs.boss.deleteJob(PUSH.lane, jobIdFor(PUSH, `${about} ${id}`));
}
