// Takes the place of `node:worker_threads` in the bundle of `session.ts`. Loading that module is a tenth of the start-up's cost, and
// the main thread needs nothing from it.
type Identity = Pick<typeof import('node:worker_threads'), 'isMainThread' | 'parentPort' | 'threadId'>;

// Node deletes this function from each worker's `process`. Without it, or in another runtime, the module is asked.
const surelyMain = '_debugProcess' in process && !process.versions.deno && !process.versions.bun;

export const { isMainThread, parentPort, threadId }: Identity = surelyMain
  ? { isMainThread: true, parentPort: null, threadId: 0 }
  : require('node:worker_threads');
