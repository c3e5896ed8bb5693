import type { PageContent } from '../../../gateway/index.ts';
import { htmlDocument, type Markup, markup } from './markup.ts';

const STYLE = markup`:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
body { max-width: 40rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
article + article { border-top: 1px solid GrayText }
img { max-width: 100%; height: auto }
.portrait { width: 6rem; height: 6rem; border-radius: 50%; object-fit: cover }
.text { white-space: pre-wrap }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1rem }
dt { font-weight: bold }
dd { margin: 0 }`;

/** What search engines and link previews show of a page. */
interface Summary {
  readonly type: 'profile' | 'article';
  readonly title: string;
  readonly description: string;
  readonly url: string;
  readonly imageUrl: string | null;
}

export function htmlPage({ type, title, description, url, imageUrl }: Summary, main: Markup): PageContent {
  const shortDescription = excerpt(description, 200);
  const head = markup`<meta name="description" content="${shortDescription}">
<link rel="canonical" href="${url}">
<meta property="og:site_name" content="CafeSocial">
<meta property="og:type" content="${type}">
<meta property="og:title" content="${title}">
<meta property="og:description" content="${shortDescription}">
<meta property="og:url" content="${url}">
${imageUrl && markup`<meta property="og:image" content="${imageUrl}">`}
<meta name="twitter:card" content="${imageUrl && type === 'article' ? 'summary_large_image' : 'summary'}">`;
  return { body: htmlDocument(title, STYLE, main, head) };
}

/** The same for what is hidden and for what does not exist. */
export const NOT_FOUND: PageContent = {
  status: 404,
  body: htmlDocument(
    'Not found',
    STYLE,
    markup`<h1>Not found</h1><p>This page does not exist, or is not public.</p>`,
  ),
};

/** The start of a text, on one line. */
export function excerpt(text: string, maxLength: number): string {
  const characters = [...text.replace(/\s+/g, ' ').trim()];
  return characters.length > maxLength
    ? `${characters.slice(0, maxLength - 1).join('')}…`
    : characters.join('');
}
