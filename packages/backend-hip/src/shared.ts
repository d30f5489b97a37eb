import type { Bus } from '@kernspan/core';

/** What the plugin needs of a thread's connection to the driver. */
export interface Drainable {
  /** Publishes the results of the work in flight, waiting a bounded time for it. */
  drain(): Promise<void>;
  drainNow(): void;
}

interface Shared {
  /** The plugin's bus, while it is loaded. */
  bus: Bus | undefined;
  readonly connections: Set<Drainable>;
}

const SHARED = Symbol.for('kernspan.hip.v1');

/** The plugin is often the CommonJS build while the program imports the other one, or another install. */
export function shared(): Shared {
  const holder = globalThis as { [SHARED]?: Shared };
  if (!holder[SHARED])
    Object.defineProperty(holder, SHARED, { value: { bus: undefined, connections: new Set() } });
  return holder[SHARED] as Shared;
}
