/** How long, in all, the program may be kept waiting for a reader of stderr that has fallen behind. */
const PATIENCE_MS = 1000;

/**
 * Writes to the file descriptor itself. That works during `exit` and in workers, and a failure cannot become an
 * `error` event on the program's own stream. Text that cannot be written is dropped.
 */
export function createWriter(): (text: string) => void {
  // Not an import, so that the same file works in a browser.
  const fs = globalThis.process?.getBuiltinModule?.('node:fs');
  if (!fs) return (text) => console.log('%s', text.trimEnd());
  // Kept from the start, because a program may replace or freeze them.
  const { writeSync } = fs;
  const utf8 = new TextEncoder();
  let patience = PATIENCE_MS;
  let closed = false;
  return (text) => {
    let bytes = utf8.encode(text);
    while (bytes.length && !closed) {
      try {
        bytes = bytes.subarray(writeSync(2, bytes));
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        closed = code === 'EPIPE';
        if (code !== 'EAGAIN' || patience-- <= 0) return;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  };
}
