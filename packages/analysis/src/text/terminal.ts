import { printable } from '@kernspan/core';
import type { Block, Facts, Table, Tone } from './blocks';

export interface TerminalStyle {
  /** In columns. Default: no limit, so that a log keeps whole names. */
  width?: number | undefined;
  color?: boolean | undefined;
}

const CODES: Record<Tone, number> = { heading: 1, quiet: 2, bad: 31, good: 32, warning: 33 };
const PROSE_WIDTH = 120;
/** With less room than this beside the figures, names get lines of their own instead of being cut. */
const MIN_NAME_WIDTH = 24;
const LOG_NAME_WIDTH = 72;
// string-width alone would take most of the console's share of the browser bundle.
const WIDE = /[\p{sc=Han}\p{sc=Hangul}\p{EPres}\u3000-\u30ff\uff01-\uff60]/gu;

const widthOf = (text: string) => [...text.replace(/[\p{M}\p{Cf}]/gu, '').replace(WIDE, '..')].length;

const padding = (text: string, width: number) => ' '.repeat(Math.max(0, width - widthOf(text)));

/** As many of the characters as fit, and at least one. */
function take(characters: string[], width: number): string[] {
  let used = 0;
  const over = characters.findIndex((character) => {
    used += widthOf(character);
    return used > width;
  });
  return over < 0 ? characters : characters.slice(0, over || 1);
}

/** Cuts the middle, because generated names often differ only at the end. */
export function fit(text: string, width: number): string {
  if (2 * text.length <= width || widthOf(text) <= width) return text;
  const tail = take([...text].reverse(), width / 3)
    .reverse()
    .join('');
  return `${take([...text], width - 1 - widthOf(tail)).join('')}…${tail}`;
}

/** Breaks a word only if it is longer than `limit`. */
function wrap(text: string, width: number, limit: number): string[] {
  const lines: string[] = [];
  // A figure stays with its unit or noun, and a statistic with its figure.
  for (const word of printable(text).split(/(?<!\d|mean|max) /)) {
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length && widthOf(joined) <= width) lines[lines.length - 1] = joined;
    else
      for (const rest = [...word]; rest.length; )
        lines.push(rest.splice(0, take(rest, limit).length).join(''));
  }
  return lines;
}

/** Lays blocks out as lines of text, with an empty line between blocks. */
export function renderTerminal(
  blocks: readonly Block[],
  { width = Infinity, color }: TerminalStyle = {},
): string {
  const paint = (text: string, tone?: Tone) => (color && tone ? `\x1b[${CODES[tone]}m${text}\x1b[0m` : text);
  const prose = (text: string, tone?: Tone, indent = 0) =>
    wrap(text, Math.min(width, PROSE_WIDTH) - indent, width - indent).map(
      (line) => ' '.repeat(indent) + paint(line, tone),
    );

  const table = ({ head, rows }: Table) => {
    const all = [{ cells: head, tone: 'heading' as const }, ...rows].map((row: Table['rows'][number]) => ({
      ...row,
      cells: row.cells.map((cell, column) => '  '.repeat(column ? 0 : (row.depth ?? 0)) + printable(cell)),
    }));
    const [longest = 0, ...widths] = head.map((_, column) =>
      all.reduce((most, { cells }) => Math.max(most, widthOf(cells[column] ?? '')), 0),
    );
    const needed = () => widths.reduce((sum, next) => sum + next + 2, 0);
    while (widths.length > 1 && needed() > width) widths.pop();
    const room = Math.min(longest, width === Infinity ? LOG_NAME_WIDTH : width - needed());
    const stacked = room < Math.min(longest, MIN_NAME_WIDTH);
    const distinct = (size: number) => new Set(all.map(({ cells }) => fit(cells[0] ?? '', size))).size;
    // Two names must never look alike for being cut.
    const cut = !stacked && width < Infinity && distinct(room) === distinct(width);
    return all.flatMap(({ cells: [whole = '', ...figures], note, tone, depth = 0 }, index) => {
      const name = fit(whole, cut ? room : width);
      const rest = widths
        .map((size, at) => `  ${padding(figures[at] ?? '', size)}${figures[at] ?? ''}`)
        .join('');
      const ownLine = widthOf(name) > room || (stacked && index > 0 && figures.length > 0);
      const lines = ownLine ? [name, padding('', room) + rest] : [name + padding(name, room) + rest];
      return [
        ...lines.map((line) => paint(line.trimEnd(), tone)),
        ...(note ? prose(note, 'quiet', 2 + 2 * depth) : []),
      ];
    });
  };

  const facts = ({ title, facts: list }: Facts) => {
    const indent = Math.max(...list.map(([label]) => label.length)) + 2;
    const lines = list.flatMap(([label, text, tone]) =>
      prose(text, tone, indent).map((line, at) =>
        at ? line : paint(label, 'quiet') + line.slice(label.length),
      ),
    );
    return title ? [...prose(title, 'warning'), ...lines] : lines;
  };

  return blocks
    .map((block) =>
      'rows' in block ? table(block) : 'facts' in block ? facts(block) : prose(block.text, block.tone),
    )
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}
