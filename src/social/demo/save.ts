import { getTableName, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { insertMany } from '../../platform/database/sql.ts';
import { listPublicPosts } from '../content/changes/commands.ts';
import { importCoffees } from '../content/coffees/commands.ts';
import { hashtagRowsOf } from '../content/posts/hashtags.ts';
import { postHashtags } from '../content/posts/tables.ts';
import { coffees, comments, likes, posts, reposts } from '../core/tables/content.ts';
import { follows, users } from '../core/tables/people.ts';
import { wordsOf } from '../core/words.ts';
import { refillInboxes } from '../feeds/timeline/inboxes.ts';
import { DEFAULT_INBOX_SIZE } from '../feeds/timeline/policy.ts';
import { inboxEntries, inboxes } from '../feeds/timeline/tables.ts';
import { type Community, DEMO_MEMBER, inventCoffees } from './community.ts';

/** Needs a superuser, which the embedded database always has. */
export async function saveCommunity(db: Database, community: Community): Promise<void> {
  await db.transaction(async (tx) => {
    // Skips the foreign key checks, which would take longer than the inserts. The rows refer only to each other.
    await tx.execute(sql`set local session_replication_role = replica`);
    await addMissingCoffees(tx);
    await insertMany(tx, users, community.members);
    await insertMany(tx, follows, community.follows);
    await insertMany(
      tx,
      posts,
      community.posts.map((post) => ({
        ...post,
        words: wordsOf(post.body, post.variety, post.origin).join(' '),
      })),
      { delivery: sql`'copied'`, search: sql`to_tsvector('simple', source->>'words')` },
    );
    await insertMany(tx, postHashtags, community.posts.flatMap(hashtagRowsOf));
    await tx.execute(listPublicPosts());
    await insertMany(tx, comments, community.comments);
    await insertMany(tx, likes, community.likes);
    await insertMany(tx, reposts, community.reposts);
    // Nobody else can log in, and the timeline of a member who has no inbox is still correct.
    await refillInboxes(tx, [DEMO_MEMBER.id], DEFAULT_INBOX_SIZE);
    await continueIds(tx);
  });
  // PGlite has no autovacuum to gather the planner's statistics.
  const filled = [
    coffees,
    users,
    follows,
    posts,
    postHashtags,
    comments,
    likes,
    reposts,
    inboxes,
    inboxEntries,
  ];
  await db.execute(sql`analyze ${sql.join(filled, sql`, `)}`);
}

/** A catalogue that was imported before is the operator's, and stays as it is. */
export async function addMissingCoffees(tx: Database): Promise<void> {
  const imported = new Set((await tx.select({ id: coffees.id }).from(coffees)).map(({ id }) => id));
  await importCoffees(
    tx,
    inventCoffees().filter(({ id }) => !imported.has(id)),
  );
}

/** Invented members and posts come with their ids. */
export async function continueIds(tx: Database): Promise<void> {
  for (const table of [users, posts]) {
    await tx.execute(
      sql`select setval(pg_get_serial_sequence(${getTableName(table)}, 'id'), max(id)) from ${table}`,
    );
  }
}
