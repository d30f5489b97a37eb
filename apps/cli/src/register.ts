// `kernspan/register` for `--import`, which can also wait for plugins that start asynchronously.
import { createRequire } from 'node:module';

createRequire(import.meta.url)('./preload.cjs');

function onStalled(): void {
  console.error("kernspan: A plugin never finished starting. Make its init's promise resolve or reject.");
  process.exit(2);
}

// With nothing left to wait for, Node would exit without running the program, and without a word.
process.prependOnceListener('beforeExit', onStalled);
await Reflect.get(globalThis, Symbol.for('kernspan.registered'));
process.off('beforeExit', onStalled);
