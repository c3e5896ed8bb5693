import { sizeKey } from '../../content/photos/formats.ts';
import type { photoOfPost } from '../../content/photos/queries.ts';
import { postIds } from '../../core/ids.ts';
import type { Viewer } from '../../core/visibility/viewer.ts';
import { type Markup, markup } from './markup.ts';

const DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone: 'UTC' });
const NUMBER = new Intl.NumberFormat('en-GB');

/** What a page is made with. */
export interface Site {
  /** `PUBLIC_URL`, or the address that the gateway listens on. A cached page must not trust `Host`. */
  readonly url: string;
  /** Always anonymous, so that a page is the same for everyone. */
  readonly visitor: Viewer;
}

type Photo = NonNullable<Awaited<ReturnType<typeof photoOfPost>>>;

export const profileUrl = ({ url }: Site, { alias }: { alias: string }) => `${url}/@${alias}`;
export const postUrl = ({ url }: Site, { id }: { id: number }) => `${url}/posts/${postIds.format(id)}`;
export const photoUrl = ({ url }: Site, { name }: Photo) => `${url}/${sizeKey(name, 'medium')}`;

/** What a member wrote, with its line breaks and in its own direction. */
export function membersText(text: string): Markup {
  return markup`<p class="text" dir="auto">${text}</p>`;
}

export function day(time: Date): Markup {
  return markup`<time datetime="${time.toISOString()}">${DAY.format(time)}</time>`;
}

export function counted(count: number, noun: string): string {
  return `${NUMBER.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}
