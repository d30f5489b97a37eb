import type { TerminalStyle } from './terminal';

const MIN_WIDTH = 20;

/** The width and colour that a standard stream should get. It respects `COLUMNS`, `NO_COLOR` and `FORCE_COLOR`. */
export function terminalStyle(stream: 'stdout' | 'stderr'): TerminalStyle {
  // Not an import, so that the same file works in a browser.
  const host = globalThis.process as NodeJS.Process | undefined;
  const env = host?.env ?? {};
  // Touching `process.stderr` can make a shared pipe non-blocking, so it is only asked about a terminal.
  const terminal = host?.getBuiltinModule?.('node:tty').isatty(stream === 'stdout' ? 1 : 2);
  const width = Number(env.COLUMNS) || (terminal && host?.[stream].columns);
  const wanted = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : terminal && env.TERM !== 'dumb';
  return { width: width ? Math.max(MIN_WIDTH, width) : undefined, color: wanted && !env.NO_COLOR };
}
