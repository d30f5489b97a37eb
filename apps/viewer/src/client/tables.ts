import { formatCount } from '@kernspan/analysis/internal';
import { byId } from './dom';

const collator = new Intl.Collator('en', { numeric: true });

function sortBy(header: HTMLTableCellElement): void {
  const table = header.closest('table') as HTMLTableElement;
  const byName = header.classList.contains('name');
  const ascending = header.ariaSort ? header.ariaSort === 'descending' : byName;
  for (const other of table.querySelectorAll('th')) other.ariaSort = null;
  header.ariaSort = ascending ? 'ascending' : 'descending';

  const sign = ascending ? 1 : -1;
  const rows = [...table.tBodies].map((body) => {
    const cell = body.rows[0]?.cells[header.cellIndex];
    return { body, name: cell?.textContent ?? '', value: Number(cell?.dataset.key) };
  });
  rows.sort((a, b) => {
    if (byName) return sign * collator.compare(a.name, b.name);
    // An unknown time is neither the smallest nor the largest.
    return Number(Number.isNaN(a.value)) - Number(Number.isNaN(b.value)) || sign * (a.value - b.value) || 0;
  });
  table.append(...rows.map(({ body }) => body));
}

function toggleDetail(button: Element): void {
  const detail = button.closest('tbody')?.rows[1] as HTMLElement;
  detail.hidden = !detail.hidden;
  button.ariaExpanded = String(!detail.hidden);
}

export function enableTables(): void {
  document.addEventListener('click', ({ target }) => {
    const header = (target as Element).closest('th:has(button)');
    const expander = (target as Element).closest('tr')?.querySelector('.expand');
    if (header) sortBy(header as HTMLTableCellElement);
    else if (expander && ((target as Element).closest('.expand') || getSelection()?.isCollapsed))
      toggleDetail(expander);
  });
}

/** Filters the kernel table as the reader types. `onSearch` gets the text in lower case. */
export function enableSearch(onSearch: ((text: string) => void) | undefined): void {
  const input = document.querySelector<HTMLInputElement>('#search');
  if (!input) return;
  const matches = byId('matches');
  const unfiltered = matches.textContent;
  const rows = [...byId('kernels').querySelectorAll('tbody')].map((body) => ({
    body,
    name: body.querySelector('.name')?.textContent?.toLowerCase() ?? '',
  }));
  input.addEventListener('input', () => {
    const text = input.value.trim().toLowerCase();
    for (const { body, name } of rows) body.hidden = !name.includes(text);
    const shown = rows.filter(({ body }) => !body.hidden).length;
    matches.textContent = text ? `${formatCount(shown)} of ${formatCount(rows.length)} match` : unfiltered;
    onSearch?.(text);
  });
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
}
