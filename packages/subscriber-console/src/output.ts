import type { TerminalStyle } from '@kernspan/analysis/summary';

/** How long, in all, the program may be kept waiting for a reader of stderr that has fallen behind. */
const PATIENCE_MS = 1000;
const MIN_WIDTH = 20;

// Not imports, so that the same file works in a browser.
const host = globalThis.process as NodeJS.Process | undefined;

export function terminalStyle(): TerminalStyle {
  const env = host?.env ?? {};
  // Touching `process.stderr` can make a shared pipe non-blocking, so it is only asked about a terminal.
  const terminal = host?.getBuiltinModule?.('node:tty').isatty(2);
  const width = Number(env.COLUMNS) || (terminal && host?.stderr.columns);
  const wanted = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : terminal && env.TERM !== 'dumb';
  return { width: width ? Math.max(MIN_WIDTH, width) : undefined, color: wanted && !env.NO_COLOR };
}

/**
 * Writes to the file descriptor itself. That works during `exit` and in workers, and a failure cannot become an
 * `error` event on the program's own stream. Text that cannot be written is dropped.
 */
export function createWriter(): (text: string) => void {
  const fs = host?.getBuiltinModule?.('node:fs');
  if (!fs) return (text) => console.log('%s', text.trimEnd());
  let patience = PATIENCE_MS;
  return (text) => {
    let bytes = new TextEncoder().encode(text);
    while (bytes.length) {
      try {
        bytes = bytes.subarray(fs.writeSync(2, bytes));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN' || patience-- <= 0) return;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  };
}
