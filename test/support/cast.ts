import { importCoffees } from '../../src/social/coffees/commands.ts';
import { accept, block, comment, follow, like, publish } from './actions.ts';

/**
 * An owner, with a post, and everyone who may or may not see them. The owner has also liked, commented on
 * and followed a public host, which gives each list a chance to show them.
 */
export async function gatherCast(app, name, { isPrivate }) {
  const owner = await app.member(`${name}_owner`, { isPrivate, name: 'Olga', bio: 'Cups a lot.' });
  const [follower, requester, stranger, blocked, blocker, host] = await Promise.all(
    ['follower', 'requester', 'stranger', 'blocked', 'blocker', 'host'].map((role) =>
      app.member(`${name}_${role}`),
    ),
  );
  for (const member of [follower, blocked, blocker, host]) {
    await follow(member, owner);
    await accept(owner, member);
  }
  if (isPrivate) await follow(requester, owner);
  await follow(owner, host);

  const coffeeId = `caf_${name}`;
  await importCoffees(app.db, [{ id: coffeeId, name, origin: null, shopUrl: 'https://shop.example.com' }]);
  const postId = await publish(owner, `word${name} #tag${name}`, { coffeeId });
  const replyId = await comment(host, postId);
  await like(host, postId);
  const hostPostId = await publish(host);
  const commentId = await comment(owner, hostPostId);
  await like(owner, hostPostId);

  await block(owner, blocked);
  await block(blocker, owner);
  const viewers = { owner, follower, requester, stranger, blocked, blocker, anonymous: app.anonymous };
  return { name, viewers, owner, host, coffeeId, postId, replyId, hostPostId, commentId };
}
