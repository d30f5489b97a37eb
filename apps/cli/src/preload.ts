// `kernspan/register` for `--require`. It is CommonJS because that starts fastest, reaches every kind of worker,
// and leaves the way that Node loads the program alone.
import { isMainThread, parentPort } from 'node:worker_threads';
import cuda from '@kernspan/backend-cuda';
import webgpu from '@kernspan/backend-webgpu';
import { KernspanError, printable } from '@kernspan/core';
import { start, warnOnStderr } from '@kernspan/loader';
import summary from '@kernspan/subscriber-console';
import json from '@kernspan/subscriber-json';
import { catalog } from './catalog';

// The usual plugins are bundled into this file: finding and loading seven packages costs each process more than compiling them.
const bundled: typeof catalog = {
  ...catalog,
  subscriber: { ...catalog.subscriber, console: () => summary, json: () => json },
  backend: { ...catalog.backend, webgpu: () => webgpu, cuda: () => cuda },
};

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
    await (await start(bundled)).ready;
  } catch (error) {
    stop(error);
  }
}

// Once for each thread, however many flags or copies ask for it. `register.ts` awaits the promise.
const REGISTERED = Symbol.for('kernspan.registered');
const shared = globalThis as { [REGISTERED]?: Promise<void> };
if (!shared[REGISTERED]) Object.defineProperty(shared, REGISTERED, { value: register() });
