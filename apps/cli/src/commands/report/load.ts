import { type Report, ReportBuilder, type ReportOptions } from '@kernspan/analysis';
import { readTrace } from '@kernspan/analysis/reader';
import { createProgress } from '../../progress';

/** Reads the files of one trace. */
export async function loadReport(files: readonly string[], options: ReportOptions): Promise<Report> {
  const builder = new ReportBuilder(options);
  const progress = createProgress();
  try {
    const { gaps } = await readTrace(files, {
      onEvent: (event) => builder.add(event),
      onProgress: progress.update,
    });
    return builder.report(gaps);
  } finally {
    progress.clear();
  }
}
