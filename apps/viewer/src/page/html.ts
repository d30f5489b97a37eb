import { printable } from '@kernspan/core';

const MAX_LABEL_LENGTH = 240;

export interface Markup {
  readonly markup: string;
}

/** Text, which is escaped, or markup. Null, undefined and false give nothing. */
export type Content = Markup | string | number | false | null | undefined | readonly Content[];

export interface Section {
  readonly id: string;
  readonly title: string;
  /** Beside the title. */
  readonly aside?: Content;
  readonly body: Content;
}

export const trusted = (markup: string): Markup => ({ markup });

function render(content: Content): string {
  if (content === false || content === null || content === undefined) return '';
  if (typeof content !== 'object') {
    return printable(String(content)).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
  }
  return 'markup' in content ? content.markup : content.map(render).join('');
}

/** A template whose values are escaped, so that they are safe as text and in double-quoted attributes. */
export const html = (parts: TemplateStringsArray, ...values: Content[]): Markup =>
  trusted(parts.map((part, index) => part + render(values[index])).join(''));

/** JSON that cannot end its script element. */
export const json = (value: unknown): Markup => trusted(JSON.stringify(value).replaceAll('<', '\\u003c'));

export const shorten = (text: string, length = MAX_LABEL_LENGTH): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export const note = (content: Content): Markup => html`<p class="note">${content}</p>`;

/** Label and value pairs. Those without a value are left out. */
export const facts = (
  pairs: readonly (readonly [label: string, value: Content, tone?: string | undefined])[],
): Markup =>
  html`<dl>${pairs.map(([label, value, tone]) => !!value && html`<dt>${label}</dt><dd class="${tone}">${value}</dd>`)}</dl>`;
