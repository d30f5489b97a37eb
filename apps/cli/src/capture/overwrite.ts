import { KernspanError } from '@kernspan/core';
import { kindOf } from '@kernspan/subscriber-json/internal';
import { holdsData } from './trace';

/** A slip such as `-o app.js` must not cost the program, nor `-o report.html` give a page that is JSON. */
export function checkTracePath(path: string | undefined): void {
  if (path === undefined || /\.(json|gz)$/i.test(path)) return;
  if (/\.(html?|csv|md)$/i.test(path)) {
    throw new KernspanError(
      `A trace is JSON, so it cannot be ${path}. Name a .json file, then make ${path} from it with kernspan report.`,
    );
  }
  if (holdsData(path) && !kindOf(path))
    throw new KernspanError(`The trace would overwrite ${path}, which is not a trace. Give it another path.`);
}
