import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { KernspanError } from '@kernspan/core';

const TRACE_START = '[\n{"name":"kernspan",';
const GZIP_START = '\x1f\x8b';

/** Empty for what is not a readable, ordinary file: a pipe must not be read from. */
function firstBytes(path: string): string {
  try {
    if (!statSync(path).isFile()) return '';
    const bytes = Buffer.alloc(TRACE_START.length);
    const descriptor = openSync(path, 'r');
    const length = readSync(descriptor, bytes);
    closeSync(descriptor);
    return bytes.toString('latin1', 0, length);
  } catch {
    return '';
  }
}

const startsTrace = (start: string) => start === TRACE_START || start.startsWith(GZIP_START);

export const holdsTrace = (path: string): boolean => startsTrace(firstBytes(path));

/** A slip such as `-o app.js` must not cost the program, nor `-o report.html` give a page that is JSON. */
export function checkTracePath(path: string | undefined): void {
  if (path === undefined || /\.(json|gz)$/i.test(path)) return;
  if (/\.(html?|csv|md)$/i.test(path)) {
    throw new KernspanError(
      `A trace is JSON, so it cannot be ${path}. Give -o a .json file, then make ${path} from it with kernspan report.`,
    );
  }
  const start = firstBytes(path);
  if (start && !startsTrace(start))
    throw new KernspanError(`The trace would overwrite ${path}, which is not a trace. Give -o another path.`);
}
