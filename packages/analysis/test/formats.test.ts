import { csvParse } from 'd3-dsv';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { formatBytes, formatDuration, formatReport } from '../src';
import { compareRuns, formatComparison } from '../src/diff';
import { MS, scene, times } from './scene';

const LABELS = [
  'say "hi", twice',
  '<img src=x onerror=alert(1)>',
  '=1+1',
  '@SUM(A1)',
  '-2',
  'a | b \\| c',
  '**bold** _it_ `code` ~~x~~ snake_case &amp;',
  '[link](https://example.com) www.example.com me@example.com',
  '\x1b[31mred\r\n# head\x9b\u202e',
  '__proto__',
];
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const CONTROL = /[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]/;

/** A report with each label wherever a program's text can appear. */
function everywhere(labels, slower = 1) {
  const run = scene({ queue: { device: labels.join(' '), name: labels[0] } });
  times(12, (round) =>
    labels.forEach((label, index) => {
      const start = (round * labels.length + index) * 10 * MS;
      const site = { id: index, file: label, line: 1, function: label };
      const attributes = {
        kernels: [label, 'other'],
        debugGroups: [label],
        hash: 1,
        direction: label,
        bytes: 4,
      };
      const after = run.kernel(label, start, start + slower * MS, { site, attributes, regions: [label] });
      for (const kind of ['copy', 'wait', 'compile', 'host', 'region', 'frame']) {
        run.host(kind, label, start, start + MS, { site, attributes, after });
      }
      run.buffer(start, label, 4, site);
      run.diagnostic({
        code: label,
        level: 'error',
        message: label,
        attributes: { reason: label, lastTasks: [label] },
      });
    }),
  );
  return run.report();
}

const report = everywhere(LABELS);
const comparison = compareRuns([report], [everywhere(LABELS, 2)], { failAbovePercent: 10 });

test('no format lets a control code through', () => {
  for (const format of ['table', 'json', 'csv', 'markdown'])
    expect(formatReport(report, format)).not.toMatch(CONTROL);
  for (const format of ['table', 'json', 'markdown'])
    expect(formatComparison(comparison, format)).not.toMatch(CONTROL);
});

test('JSON gives the report back exactly', () => {
  expect(JSON.parse(formatReport(report, 'json'))).toEqual(report);
});

test('CSV keeps each label in one cell, and no cell is a formula', () => {
  const rows = csvParse(formatReport(report, 'csv'));
  const kernels = rows.filter(({ section }) => section === 'kernel');
  expect(kernels.map(({ name }) => name)).toEqual(
    expect.arrayContaining([LABELS[0], LABELS[1], "'=1+1", "'@SUM(A1)", "'-2"]),
  );
  expect(kernels.map(({ totalNs }) => totalNs)).toEqual(LABELS.map(() => '12000000'));
  expect(rows.flatMap(Object.values).filter((cell) => /^[=+\-@]/.test(cell))).toEqual([]);
});

test('Markdown shows labels as text', () => {
  for (const markdown of [formatReport(report, 'markdown'), formatComparison(comparison, 'markdown')]) {
    const html = marked.parse(markdown);
    expect(html).not.toMatch(/<(img|a|code|del|h1)\b|<strong>bold|<em>it/);
    for (const text of ['a | b \\| c', '**bold** _it_ `code` ~~x~~ snake_case &amp;amp;', '__proto__']) {
      expect(html).toContain(text);
    }
  }
});

test.each([40, 60, 80, 120])('the tables fit %i columns', (width) => {
  const wide = everywhere(['行列の掛け算'.repeat(12), `${'long_name_'.repeat(20)}end`, 'short']);
  const text =
    formatReport(wide, 'table', { width }) +
    formatComparison(compareRuns([wide], [wide]), 'table', { width });
  const widths = text.split('\n').map((line) => line.replace(/[\u3000-\u9fff]/g, '..').length);
  expect(Math.max(...widths)).toBeLessThanOrEqual(width);
  expect(text).toMatch(/^long_name.*….*end/m);
});

test('units have three digits, and never round up to a thousand', () => {
  const durations = [0, 999, 999.6, 9996, 99_960, 65_536, 12e9, null];
  expect(durations.map((ns) => formatDuration(ns)).join()).toBe(
    '0 ns,999 ns,1.00 µs,10.0 µs,100 µs,65.5 µs,12.0 s,unknown',
  );
  expect([4, 1024, 5 * 2 ** 20].map(formatBytes).join()).toBe('4 B,1.00 KiB,5.00 MiB');
});
