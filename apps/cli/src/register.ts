// `kernspan/register` for `--import`, which can also wait for plugins that start asynchronously.
import { boot } from './boot';

const started = boot(import.meta.dirname);

function onStalled(): void {
  console.error("kernspan: A plugin never finished starting. Make its init's promise resolve or reject.");
  process.exit(2);
}

// With nothing left to wait for, Node would exit without running the program, and without a word.
process.prependOnceListener('beforeExit', onStalled);
await started;
process.off('beforeExit', onStalled);
