import { formatBytes } from '@kernspan/analysis';
import type { ReadProgress } from '@kernspan/analysis/reader';

const FIRST_PROGRESS_MS = 500;
const PROGRESS_EVERY_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** A line on a terminal's stderr that appears only when reading takes a while. */
export function createProgress() {
  const visible = process.stderr.isTTY && process.env.TERM !== 'dumb';
  let due = performance.now() + FIRST_PROGRESS_MS;
  let shown = false;
  return {
    update({ bytesRead, totalBytes }: ReadProgress) {
      if (!visible || performance.now() < due) return;
      due = performance.now() + PROGRESS_EVERY_MS;
      shown = true;
      const amount = totalBytes
        ? `${Math.floor((100 * bytesRead) / totalBytes)}% of ${formatBytes(totalBytes)}`
        : formatBytes(bytesRead);
      process.stderr.write(`${CLEAR_LINE}Reading: ${amount}`);
    },
    clear: () => shown && process.stderr.write(CLEAR_LINE),
  };
}
