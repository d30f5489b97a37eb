import { basename } from 'node:path';
import { formatReport, type RowSelection, selectRows } from '@kernspan/analysis';
import { KernspanError, parseFilter } from '@kernspan/core';
import { loadReport } from './load';
import { openOutput } from './output';
import type { Warmup } from './values';

const FORMATS = ['table', 'json', 'csv', 'markdown', 'html'] as const;

interface Options extends RowSelection {
  readonly format?: (typeof FORMATS)[number];
  readonly output?: string;
  readonly from?: number;
  readonly to?: number;
  readonly skipWarmup?: Warmup;
}

export async function report(files: string[], options: Options): Promise<void> {
  const { from, to } = options;
  if ((from ?? 0) >= (to ?? Infinity))
    throw new KernspanError('The time range is empty. Give --to a time after --from.');
  // Refuses a wrong pattern before a long file is read.
  parseFilter(options.filter?.toLowerCase() ?? '');
  const output = openOutput(options.output, files);
  const format = options.format ?? output.format(FORMATS) ?? 'table';
  if (format === 'html' && options.output === undefined && process.stdout.isTTY) {
    throw new KernspanError('An HTML page is of no use in a terminal. Add -o report.html.');
  }

  const whole = await loadReport(files, {
    fromNs: from,
    toNs: to,
    ...options.skipWarmup,
    timeline: format === 'html',
  });
  const selected = selectRows(whole, options);
  await output.write(
    format === 'html'
      ? (await import('@kernspan/viewer')).renderHtml(selected, {
          title: files[0] === '-' ? undefined : basename(files[0] ?? ''),
        })
      : formatReport(selected, format, { ...output.style, allRows: options.top !== undefined }),
  );
}
