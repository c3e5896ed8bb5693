export type Child = Node | string | false | null | undefined;

/** Creates an element. A string child is inserted as text, never as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

export const box = (className: string, ...children: Child[]) => element('div', { className }, ...children);

/** A large value, followed by its unit. */
export const figure = (value: string, unit = '', className = '') =>
  box(`figure ${className}`, element('strong', {}, value), ` ${unit}`);

/** A bar filled to a fraction from 0 to 1. Screen readers skip it, because the number is shown next to it. */
export function bar(share: number): HTMLElement {
  const track = element('div', { className: 'bar', ariaHidden: 'true' });
  track.style.setProperty('--share', String(Math.min(1, Math.max(0, share || 0))));
  return track;
}
