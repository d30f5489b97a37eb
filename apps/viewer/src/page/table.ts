import { formatSite, type TaskRow } from '@kernspan/analysis';
import { formatCount, formatMean, formatReading, formatTotal, plural } from '@kernspan/analysis/internal';
import { type Content, html, type Markup, note, shorten } from './html';

const MAX_ROWS = 200;

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => Content;
  /** Makes the column sortable. Null is an unknown value, which sorts last. */
  readonly key?: (row: Row) => number | string | null;
  /** `name` takes the spare width, and `optional` is hidden on a narrow screen. */
  readonly style?: 'name' | 'optional';
}

interface TableOptions<Row> {
  readonly limit?: number;
  /** The title of the column that the rows come sorted by, largest first. */
  readonly sortedBy?: string | undefined;
  readonly css?: (row: Row) => string | undefined;
  /** What opens under a row. */
  readonly detail?: (row: Row) => Content;
}

/** Each row is a `tbody`, so that its detail moves with it. */
export function table<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  options: TableOptions<Row> = {},
): Markup {
  const { limit = MAX_ROWS, sortedBy, detail, css } = options;
  const head = columns.map(
    ({ title, key, style }) =>
      html`<th scope="col" class="${style}"${title === sortedBy && html` aria-sort="descending"`}>${
        key ? html`<button type="button">${title}</button>` : title
      }</th>`,
  );
  const cell = (row: Row, { cell, key, style }: Column<Row>) => {
    const value = key?.(row);
    const classes = [style, value === null && 'unknown'].filter(Boolean).join(' ');
    // A name is its own key.
    const sortKey = typeof value === 'number' && html` data-key="${value}"`;
    return html`<td${classes && html` class="${classes}"`}${sortKey}>${cell(row)}</td>`;
  };
  const body = rows
    .slice(0, limit)
    .map(
      (row) =>
        html`<tbody${css && html` style="${css(row)}"`}><tr>${columns.map((column) => cell(row, column))}</tr>${
          detail &&
          html`<tr class="detail" hidden><td colspan="${columns.length}"><div>${detail(row)}</div></td></tr>`
        }</tbody>\n`,
    );
  const leftOut =
    rows.length > limit &&
    note(
      html`Not listed: ${plural(rows.length - limit, 'more row')}. <code>--format csv</code> and <code>json</code> have all.`,
    );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead>${body}</table></div>${leftOut}`;
}

/** A name, with small print under it. */
export const labelled = (name: Content, ...remarks: (string | false | null)[]): Markup => {
  const text = remarks.filter(Boolean).join(' · ');
  return html`${name}${text && html`<small>${shorten(text, 400)}</small>`}`;
};

export const nameColumn = <Row extends TaskRow>(
  title: string,
  remark: (row: Row) => string | false = () => false,
): Column<Row> => ({
  title,
  style: 'name',
  key: (row) => row.name,
  cell: (row) =>
    labelled(
      shorten(row.name),
      remark(row),
      row.site && `${row.count > 1 ? 'first at ' : ''}${formatSite(row.site)}`,
    ),
});

export const numberColumn = <Row>(
  title: string,
  key: (row: Row) => number | null,
  format = formatCount,
): Column<Row> => ({
  title,
  key,
  cell: (row) => {
    const value = key(row);
    return value === null ? '–' : format(value);
  },
});

export const timeColumn = <Row extends TaskRow>(
  title: string,
  key: (row: Row) => number | null,
): Column<Row> => ({
  title,
  key,
  style: 'optional',
  cell: (row) => formatReading(key(row), row.resolutionNs),
});

export const COUNT = numberColumn<TaskRow>('Count', (row) => row.count);
export const TOTAL: Column<TaskRow> = { title: 'Total', key: (row) => row.totalNs, cell: formatTotal };
export const MEAN: Column<TaskRow> = { title: 'Mean', key: (row) => row.meanNs, cell: formatMean };
export const CLOCK: Column<TaskRow> = { title: 'Clock', cell: (row) => (row.onDevice ? 'device' : 'host') };
