import { getTableName, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';
import { inChunks } from '../../platform/database/sql.ts';
import { importCoffees } from '../coffees/commands.ts';
import { coffees } from '../coffees/tables.ts';
import { comments } from '../comments/tables.ts';
import { follows } from '../follows/tables.ts';
import { indexHashtags } from '../hashtags/commands.ts';
import { likes } from '../likes/tables.ts';
import { posts } from '../posts/tables.ts';
import { searchVectorOf } from '../search/words.ts';
import { users } from '../users/tables.ts';
import type { Community } from './community.ts';

export async function saveCommunity(db: Database, community: Community): Promise<void> {
  await db.transaction(async (tx) => {
    // A catalogue that was imported before the first start is the operator's, and stays as it is.
    const imported = new Set((await tx.select({ id: coffees.id }).from(coffees)).map(({ id }) => id));
    await importCoffees(
      tx,
      community.coffees.filter(({ id }) => !imported.has(id)),
    );
    await tx.insert(users).values(community.members);
    for (const chunk of inChunks(community.follows)) await tx.insert(follows).values(chunk);
    for (const chunk of inChunks(community.posts)) {
      await tx.insert(posts).values(chunk.map((post) => ({ ...post, search: searchVectorOf(post) })));
      await indexHashtags(tx, chunk);
    }
    for (const chunk of inChunks(community.comments)) await tx.insert(comments).values(chunk);
    for (const chunk of inChunks(community.likes)) await tx.insert(likes).values(chunk);
    for (const table of [users, posts]) {
      await tx.execute(
        sql`select setval(pg_get_serial_sequence(${getTableName(table)}, 'id'), max(id)) from ${table}`,
      );
    }
  });
  // PGlite has no autovacuum to gather the planner's statistics.
  await db.execute(sql`analyze`);
}
