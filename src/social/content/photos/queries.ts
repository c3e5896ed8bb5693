import { buffer } from 'node:stream/consumers';
import { and, eq, sql } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import type { Files } from '../../../platform/storage/open.ts';
import { posts } from '../../core/tables/content.ts';
import { users } from '../../core/tables/people.ts';
import { lookup } from '../../core/visibility/batched.ts';
import { sizeKey } from './formats.ts';
import { photos } from './tables.ts';

const isReady = sql`${photos.state} = 'ready'`;

/** Whether the photo's public URL works. If not, its author and moderators get a signed URL. */
const isShown = sql<boolean>`(exists (select from ${users} where ${users.id} = ${photos.ownerId} and ${users.status} = 'active')
  and (${photos.isForProfile} or exists (select from ${posts} where ${posts.id} = ${photos.postId} and ${posts.status} = 'published')))`;

const photoColumns = {
  name: photos.name,
  width: photos.width,
  height: photos.height,
  isShown: sql<boolean>`${isShown}`,
};

// These need no visibility rule: a viewer who can see the post or the member may see its photo.

export const photoOfPost = lookup('bigint', (select) =>
  select(photoColumns, photos, photos.postId).where(isReady),
);

export const photoOfMember = lookup('bigint', (select) =>
  select(photoColumns, photos, photos.ownerId).where(and(sql`${photos.isForProfile}`, isReady)),
);

export async function findPhoto(db: Database, name: string) {
  return (
    await db
      .select(photoColumns)
      .from(photos)
      .where(and(eq(photos.name, name), isReady))
  )[0];
}

/** Undefined if the post has no photo. Rejects if it has one that cannot be read. */
export async function photoBytesOfPost(
  db: Database,
  files: Files | undefined,
  postId: number,
): Promise<Buffer | undefined> {
  const photo = await photoOfPost({ db, id: null }, postId);
  if (!photo) return undefined;
  const file = await files?.storage.read(sizeKey(photo.name, 'medium'));
  if (!file) throw new Error("The post's photo is not in this process's storage.");
  return buffer(file.content);
}
