import { runScript } from './script';

const REGISTERED = Symbol.for('kernspan.registered');
const shared = globalThis as { [REGISTERED]?: Promise<void> };

async function register(directory: string): Promise<void> {
  // `kernspan run` reaches every Node in the command, also one that is too old to trace.
  if (!process.getBuiltinModule) {
    console.error(`kernspan: Node ${process.version} is not traced. Use Node 20.19 or later.`);
    return;
  }
  const path = process.getBuiltinModule('node:path').join(directory, 'session.cjs');
  const { exports: session, saveCache } = runScript<typeof import('./session')>(path);
  const started = session.startSession();
  // Before the program's first line, which may stub `fs`. A process that traces nothing has compiled too little to keep.
  if (session.isRecording()) saveCache();
  await started;
}

/** Starts tracing once for each thread, however many flags or copies ask for it. */
export function boot(directory: string): Promise<void> | undefined {
  if (!shared[REGISTERED]) Object.defineProperty(shared, REGISTERED, { value: register(directory) });
  return shared[REGISTERED];
}
