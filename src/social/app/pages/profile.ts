import type { PageContent } from '../../../gateway/index.ts';
import { photoOfMember } from '../../content/photos/queries.ts';
import { postsBy } from '../../content/posts/queries.ts';
import { findUserByAlias } from '../../people/users/queries.ts';
import { htmlPage, NOT_FOUND } from './layout.ts';
import { markup } from './markup.ts';
import { counted, day, membersText, photoUrl, postUrl, profileUrl, type Site } from './site.ts';

export async function profilePage(site: Site, alias: string): Promise<PageContent> {
  const { visitor } = site;
  const user = await findUserByAlias(visitor, alias.toLowerCase());
  if (!user) return NOT_FOUND;
  const [photo, { edges }] = await Promise.all([
    user.hasPhoto ? photoOfMember(visitor, user.id) : null,
    postsBy(visitor, user.id, {}),
  ]);

  const title = `@${user.alias}`;
  const imageUrl = photo && photoUrl(site, photo);
  const posts = edges.map(
    ({ node: post }) => markup`
<article>${membersText(post.body)}<p><a href="${postUrl(site, post)}">${day(post.publishedAt)}</a></p></article>`,
  );
  return htmlPage(
    {
      type: 'profile',
      title,
      description: user.bio || `Coffee tastings by ${title}.`,
      url: profileUrl(site, user),
      imageUrl,
    },
    markup`
${imageUrl && markup`<img class="portrait" src="${imageUrl}" alt="">`}
<h1>${title}</h1>
${user.bio && membersText(user.bio)}
<p>${counted(user.followerCount, 'follower')}</p>
${posts.length > 0 && markup`<h2>Newest tastings</h2>${posts}`}`,
  );
}
