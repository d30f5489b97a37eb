import { printable } from '@kernspan/core';
import type { Block, Row } from './blocks';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Text that makes no markup, link, mention or table cell. An underscore inside a word makes none as it is. */
function escaped(text: string): string {
  return printable(text)
    .replace(/[\\`*[\]|~$]|(?<![a-z0-9])_|_(?![a-z0-9])|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/[&<>]/g, (character) => ENTITIES[character] as string)
    .replace(/@/g, '@&#8203;');
}

const line = (cells: string[]) => `| ${cells.join(' | ')} |`;

function tableRow({ cells, note, depth = 0, tone }: Row, columns: number): string {
  const [name = '', ...figures] = Array.from({ length: columns }, (_, column) =>
    escaped(cells[column] ?? ''),
  );
  const shown = tone === 'bad' && name.trim() ? `**${name.trim()}**` : name;
  return line([`${'&emsp;'.repeat(depth)}${shown}${note ? ` _(${escaped(note)})_` : ''}`, ...figures]);
}

function renderBlock(block: Block): string[] {
  if ('rows' in block) {
    const rule = block.head.map((_, column) => (column ? '--:' : ':--'));
    return [
      line(block.head.map(escaped)),
      line(rule),
      ...block.rows.map((row) => tableRow(row, rule.length)),
    ];
  }
  if ('facts' in block) {
    const items = block.facts.map(
      ([label, text]) => `- ${label && `**${escaped(label)}:** `}${escaped(text)}`,
    );
    return block.title ? [`**${escaped(block.title)}**`, '', ...items] : items;
  }
  const text = escaped(block.text);
  return [
    block.tone === 'heading'
      ? `### ${text}`
      : block.tone === 'bad' || block.tone === 'good'
        ? `**${text}**`
        : text,
  ];
}

export const renderMarkdown = (blocks: readonly Block[]): string =>
  blocks.map((block) => `${renderBlock(block).join('\n')}\n`).join('\n');
