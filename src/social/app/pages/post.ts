import type { PageContent } from '../../../gateway/index.ts';
import { findCoffee } from '../../content/coffees/queries.ts';
import { commentsOn } from '../../content/comments/queries.ts';
import { photoOfPost } from '../../content/photos/queries.ts';
import { findPost } from '../../content/posts/queries.ts';
import { postIds } from '../../core/ids.ts';
import type { BrewMethod, PostRow } from '../../core/tables/content.ts';
import { authorOf } from '../../people/users/queries.ts';
import { excerpt, htmlPage, NOT_FOUND } from './layout.ts';
import { type Markup, markup } from './markup.ts';
import { counted, day, membersText, photoUrl, postUrl, profileUrl, type Site } from './site.ts';

const BREW_METHODS: Readonly<Record<BrewMethod, string>> = {
  ESPRESSO: 'Espresso',
  V60: 'V60',
  CHEMEX: 'Chemex',
  AEROPRESS: 'AeroPress',
  FRENCH_PRESS: 'French press',
  MOKA: 'Moka pot',
  COLD_BREW: 'Cold brew',
  OTHER: 'Other',
};

export async function postPage(site: Site, id: string): Promise<PageContent> {
  const { visitor } = site;
  const postId = postIds.read(id);
  const post = postId === undefined ? null : await findPost(visitor, postId);
  if (!post) return NOT_FOUND;
  const [author, photo, coffee, comments] = await Promise.all([
    authorOf(post),
    post.hasPhoto ? photoOfPost(visitor, post.id) : null,
    post.coffeeId === null ? null : findCoffee(visitor, post.coffeeId),
    firstComments(site, post),
  ]);

  const title = `@${author.alias}: ${excerpt(post.body, 60)}`;
  return htmlPage(
    {
      type: 'article',
      title,
      description: post.body,
      url: postUrl(site, post),
      imageUrl: photo && photoUrl(site, photo),
    },
    markup`
<h1>A tasting by ${linkTo(site, author)}</h1>
${membersText(post.body)}
${photo && markup`<img src="${photoUrl(site, photo)}" width="${photo.width}" height="${photo.height}" alt="The photo of this tasting">`}
${details(post, coffee?.name)}
<p>${day(post.publishedAt)} · ${counted(post.likeCount, 'like')} · ${counted(post.repostCount, 'repost')} · ${counted(post.commentCount, 'comment')}</p>
${comments.length > 0 && markup`<h2>Comments</h2>${comments}`}`,
  );
}

async function firstComments(site: Site, post: PostRow): Promise<Markup[]> {
  const { edges } = await commentsOn(site.visitor, post.id, {});
  return Promise.all(
    edges.map(
      async ({ node: comment }) => markup`
<article><p>${linkTo(site, await authorOf(comment))} · ${day(comment.createdAt)}</p>${membersText(comment.body)}</article>`,
    ),
  );
}

function details({ variety, origin, brewMethod, score }: PostRow, coffeeName: string | undefined) {
  const rows = Object.entries({
    Coffee: coffeeName,
    Variety: variety,
    Origin: origin,
    'Brew method': brewMethod && BREW_METHODS[brewMethod],
    Score: score !== null && `${score} out of 100`,
  }).flatMap(([term, value]) => (value ? markup`<dt>${term}</dt><dd><bdi>${value}</bdi></dd>` : []));
  return rows.length > 0 && markup`<dl>${rows}</dl>`;
}

function linkTo(site: Site, member: { alias: string }): Markup {
  return markup`<a href="${profileUrl(site, member)}">@${member.alias}</a>`;
}
