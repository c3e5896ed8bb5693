import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { and, eq } from 'drizzle-orm';
import { z } from 'zod';
import type { Database } from '../../platform/database/database.ts';
import { isInstalled } from '../../platform/optional-packages.ts';
import { parseSettings } from '../../platform/settings.ts';
import type { Storage } from '../../platform/storage/storage.ts';
import { readJsonFile } from '../../platform/text-file.ts';
import { users } from '../core/tables/people.ts';
import { hashPassword, NO_PASSWORD } from '../people/accounts/passwords.ts';
import { Sessions } from '../people/accounts/sessions.ts';
import { DEMO_MEMBER, inventCommunity } from './community.ts';
import { addDemoPictures, drawPictures } from './pictures.ts';
import { saveCommunity } from './save.ts';

const savedCredentials = z.object({ email: z.string(), password: z.string() });

export interface DemoAccount extends z.output<typeof savedCredentials> {
  readonly token: string;
}

/** Fills a database that has no members. Undefined if the members are not the demo's, or its member has gone. */
export async function openDemo(
  db: Database,
  dataDir: string,
  storage: Storage | undefined,
): Promise<DemoAccount | undefined> {
  const file = join(dataDir, 'demo.json');
  if ((await db.$count(users)) === 0) {
    const password = randomBytes(12).toString('base64url');
    // The file first: data whose password was lost to a crash would never be filled in again.
    await writeFile(file, JSON.stringify({ email: DEMO_MEMBER.email, password }), { mode: 0o600 });
    await fillDemo(db, password, storage);
  }
  const isActive = and(eq(users.id, DEMO_MEMBER.id), eq(users.status, 'active'));
  if (!existsSync(file) || (await db.$count(users, isActive)) === 0) return undefined;
  const credentials = parseSettings(savedCredentials, await readJsonFile(file), file);
  return { ...credentials, token: await new Sessions(db).issue(db, DEMO_MEMBER.id) };
}

/** One transaction, so the next start begins again if this one is interrupted. */
async function fillDemo(db: Database, password: string, storage: Storage | undefined): Promise<void> {
  await db.transaction(async (tx) => {
    // The hash and the pictures are computed in other threads while this one inserts the rows.
    const [passwordHash, pictures] = await Promise.all([
      hashPassword(password),
      storage && isInstalled('sharp') && drawPictures(),
      saveCommunity(tx, inventCommunity(NO_PASSWORD, Date.now())),
    ]);
    await tx.update(users).set({ passwordHash }).where(eq(users.id, DEMO_MEMBER.id));
    if (storage && pictures) await addDemoPictures(tx, storage, pictures);
  });
}
