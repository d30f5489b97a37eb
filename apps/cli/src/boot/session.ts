// What each traced thread runs. The build turns this file into one function: see `script.ts`.
import cuda from '@kernspan/backend-cuda';
import webgpu from '@kernspan/backend-webgpu';
import { getBus, KernspanError, printable } from '@kernspan/core';
import { start, warnOnStderr } from '@kernspan/loader';
import summary from '@kernspan/subscriber-console';
import json from '@kernspan/subscriber-json';
import { catalog } from '../catalog';
import { isMainThread, parentPort } from './thread';

// The usual plugins are bundled into this file: finding and loading seven packages costs each process more than compiling them.
const bundled: typeof catalog = {
  ...catalog,
  subscriber: { ...catalog.subscriber, console: () => summary, json: () => json },
  backend: { ...catalog.backend, webgpu: () => webgpu, cuda: () => cuda },
};

export const isRecording = (): boolean => getBus().active;

/** Starts what the environment asks for: at once, unless a plugin has a top-level `await`. */
export async function startSession(): Promise<void> {
  // Node's own thread for module hooks has no port, and runs none of the program.
  if (!isMainThread && !parentPort) return;
  try {
    await (await start(bundled)).ready;
  } catch (error) {
    if (!(error instanceof KernspanError)) throw error;
    warnOnStderr(`kernspan: ${printable(error.message.split('\n')[0] ?? '')}`);
    process.exit(2);
  }
}
