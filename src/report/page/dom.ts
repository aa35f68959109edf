export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

/** A string child becomes a text node. Nothing in the page is ever parsed as markup. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function filled<Target extends Element>(element: Target, attributes: Attributes, children: Child[]): Target {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** Marks one of the choices within `group` as the chosen one. */
export function choose(group: Element, chosen: EventTarget | null): void {
  for (const choice of group.querySelectorAll('[aria-pressed]'))
    choice.setAttribute('aria-pressed', String(choice === chosen));
}

/** Users' text, which may run from right to left. */
export function text(tag: keyof HTMLElementTagNameMap, content: string, className?: string): HTMLElement {
  return el(tag, { dir: 'auto', class: className }, content);
}

export function chip(label: string, onclick: (event: Event) => void, attributes: Attributes = {}): HTMLElement {
  return el('button', { class: 'chip', onclick, ...attributes }, label);
}

export function buttonGroup(label: string, ...buttons: HTMLElement[]): HTMLElement {
  return el('div', { class: 'buttons', role: 'group', 'aria-label': label }, ...buttons);
}
