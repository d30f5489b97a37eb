import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { constants, gunzipSync } from 'node:zlib';
import { KernspanError } from '@kernspan/core';

const TRACE_START = '[\n{"name":"kernspan",';
const HEAD_BYTES = 512;

/** Empty for what is not a readable, ordinary file: a pipe must not be read from. */
function headOf(path: string): Buffer {
  const head = Buffer.alloc(HEAD_BYTES);
  try {
    if (!statSync(path).isFile()) return head.subarray(0, 0);
    const descriptor = openSync(path, 'r');
    const length = readSync(descriptor, head);
    closeSync(descriptor);
    return head.subarray(0, length);
  } catch {
    return head.subarray(0, 0);
  }
}

function startsTrace(head: Buffer): boolean {
  try {
    const text = head[0] === 0x1f ? gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head;
    return text.toString().startsWith(TRACE_START);
  } catch {
    return false;
  }
}

export const holdsTrace = (path: string): boolean => startsTrace(headOf(path));

/** A slip such as `-o app.js` must not cost the program, nor `-o report.html` give a page that is JSON. */
export function checkTracePath(path: string | undefined): void {
  if (path === undefined || /\.(json|gz)$/i.test(path)) return;
  if (/\.(html?|csv|md)$/i.test(path)) {
    throw new KernspanError(
      `A trace is JSON, so it cannot be ${path}. Name a .json file, then make ${path} from it with kernspan report.`,
    );
  }
  const head = headOf(path);
  if (head.length > 0 && !startsTrace(head))
    throw new KernspanError(`The trace would overwrite ${path}, which is not a trace. Give it another path.`);
}
