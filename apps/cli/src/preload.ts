// `kernspan/register` for `--require`. It is CommonJS because that starts fastest, reaches every kind of worker,
// and leaves the way that Node loads the program alone.
import { isMainThread, parentPort } from 'node:worker_threads';
import { KernspanError, printable } from '@kernspan/core';
import { start, warnOnStderr } from '@kernspan/loader';
import { catalog } from './catalog';

function stop(error: unknown): never {
  if (!(error instanceof KernspanError)) throw error;
  warnOnStderr(`kernspan: ${printable(error.message.split('\n')[0] ?? '')}`);
  process.exit(2);
}

async function register(): Promise<void> {
  // Node's own thread for module hooks has no port, and runs none of the program.
  if (!isMainThread && !parentPort) return;
  // `kernspan run` reaches every Node in the command, also one that is too old to trace.
  if (!process.getBuiltinModule) {
    warnOnStderr(`kernspan: Node ${process.version} is not traced. Use Node 20.19 or later.`);
    return;
  }
  try {
    await (await start(catalog)).ready;
  } catch (error) {
    stop(error);
  }
}

// Once for each thread, however many flags or copies ask for it. `register.ts` awaits the promise.
const REGISTERED = Symbol.for('kernspan.registered');
const shared = globalThis as { [REGISTERED]?: Promise<void> };
if (!shared[REGISTERED]) Object.defineProperty(shared, REGISTERED, { value: register() });
