import { type SQL, sql } from 'drizzle-orm';
import type { Database } from '../../platform/database/database.ts';

const ROWS_PER_READ = 1000;

/** One file of an export. `key` is a unique integer or text to page by, and each other column is a field. */
export const SECTIONS: Readonly<Record<string, (memberId: number) => SQL>> = {
  profile: (me) =>
    sql`select id as key, 'usr_' || id as id, alias, email, name, bio, is_private, created_at from users where id = ${me}`,
  posts: (
    me,
  ) => sql`select id as key, 'pub_' || id as id, body, variety, origin, brew_method, score, coffee_id, status,
    rejection_reason, published_at, edited_at from posts where author_id = ${me}`,
  comments: (
    me,
  ) => sql`select id as key, 'com_' || id as id, 'pub_' || post_id as post_id, body, status, created_at
    from comments where author_id = ${me}`,
  likes: (me) =>
    sql`select post_id as key, 'pub_' || post_id as post_id, created_at from likes where user_id = ${me}`,
  following: (
    me,
  ) => sql`select followee_id as key, 'usr_' || followee_id as user_id, accepted, muted, notify_of_posts, since
    from follows where follower_id = ${me}`,
  followers: (me) =>
    sql`select follower_id as key, 'usr_' || follower_id as user_id, accepted, since from follows where followee_id = ${me}`,
  blocks: (me) =>
    sql`select blocked_id as key, 'usr_' || blocked_id as user_id, created_at from blocks where blocker_id = ${me}`,
  messages: (
    me,
  ) => sql`select id as key, 'msg_' || id as id, 'usr_' || sender_id as sender_id, 'usr_' || recipient_id as recipient_id,
    body, sent_at from messages where ${me} in (sender_id, recipient_id)`,
  notifications: (
    me,
  ) => sql`select id as key, kind, 'usr_' || actor_id as actor_id, 'pub_' || post_id as post_id, message, is_read,
    created_at from notifications where recipient_id = ${me}`,
  reports: (me) =>
    sql`select post_id as key, 'pub_' || post_id as post_id, reason, created_at from reports where reporter_id = ${me}`,
  // Not who decided, nor the reports that were dismissed.
  moderation: (me) => sql`select id as key, action, subject_id, reason, decided_at from moderation_decisions
    where member_id = ${me} and action <> 'APPROVE'`,
  photos: (me) =>
    sql`select id as key, name || '.webp' as file, 'pub_' || post_id as post_id from photos where owner_id = ${me} and state = 'ready'`,
  logins: (me) =>
    sql`select address as key, address, last_login_at from known_addresses where user_id = ${me}`,
  devices: (me) =>
    sql`select push_token as key, platform, registered_at from devices where member_id = ${me}`,
};

/** JSON Lines, read a page at a time. */
export async function* linesOf(db: Database, section: SQL): AsyncGenerator<string> {
  let after: string | undefined;
  do {
    const rows = await db
      .select({ key: sql<string>`key::text`, line: sql<string>`(to_jsonb(section) - 'key')::text` })
      .from(sql`(${section}) section`)
      .where(after === undefined ? undefined : sql`section.key > ${after}`)
      .orderBy(sql`section.key`)
      .limit(ROWS_PER_READ);
    yield rows.map(({ line }) => `${line}\n`).join('');
    after = rows[ROWS_PER_READ - 1]?.key;
  } while (after !== undefined);
}
