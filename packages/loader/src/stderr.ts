import fs from 'node:fs';

// Kept from the start, because a program's tests may replace them.
const { writeSync } = fs;

/** Straight to the descriptor: a worker's `process.stderr` is asynchronous, and a program may replace `console`. */
export function warnOnStderr(message: string): void {
  try {
    writeSync(2, `${message}\n`);
  } catch {
    // There is nowhere left to say it.
  }
}
