import { eq } from 'drizzle-orm';
import type { Database } from '../../../platform/database/database.ts';
import { postHashtags } from './tables.ts';

/** The # must start a word, so that "C#" and a link's fragment are not hashtags. */
const HASHTAG = /(?<![\p{L}\p{M}\p{N}_&/])#([\p{L}\p{M}\p{N}_]+)/gu;
const MAX_LENGTH = 100;

/** Returns each hashtag once, in order of appearance. */
export function hashtagsIn(body: string): string[] {
  if (!body.includes('#')) return [];
  // "#one#two" is two hashtags.
  const spaced = body.replace(/(?<=#[\p{L}\p{M}\p{N}_]{1,100})#/gu, ' #');
  const names = Array.from(spaced.matchAll(HASHTAG), ([hashtag]) => hashtagName(hashtag));
  return [...new Set(names)].filter((name) => name.length <= MAX_LENGTH);
}

export function hashtagName(written: string): string {
  return written.replace(/^#/, '').toLowerCase().normalize('NFC');
}

interface TaggedPost {
  readonly id: number;
  readonly body: string;
  readonly publishedAt: Date;
}

export function hashtagRowsOf({ id, body, publishedAt }: TaggedPost) {
  return hashtagsIn(body).map((name) => ({ postId: id, name, publishedAt }));
}

export async function reindexHashtags(tx: Database, post: TaggedPost): Promise<void> {
  await tx.delete(postHashtags).where(eq(postHashtags.postId, post.id));
  const rows = hashtagRowsOf(post);
  if (rows.length > 0) await tx.insert(postHashtags).values(rows);
}
