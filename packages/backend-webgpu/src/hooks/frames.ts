import type { Bus, Queue } from '@kernspan/core';
import type { Patcher } from '../patch';

/** A frame that is asked for later than this, from outside the previous one, starts a new animation. */
const MAX_PAUSE_NS = 1e9;

/** Publishes a `frame` task from the start of each animation frame to the start of the next. */
export function hookFrames(bus: Bus, patcher: Patcher, usesGpu: () => boolean): void {
  let queue: Queue | undefined;
  let timestamp: unknown;
  let start: number | undefined;
  let inFrame = false;
  patcher.replace(globalThis, 'requestAnimationFrame', (native) => {
    return function (callback, ...rest) {
      if (typeof callback !== 'function') return native.call(this, callback, ...rest);
      const continues = inFrame || bus.now() - (start ?? 0) < MAX_PAUSE_NS;
      return native.call(this, function (this: unknown, ...args: unknown[]) {
        // All the callbacks of one frame are given the same timestamp.
        if (args[0] !== timestamp) {
          const now = bus.now();
          if (start !== undefined && continues && usesGpu()) {
            queue ??= bus.createQueue({ backend: 'host', name: 'frames' });
            queue.begin('frame', { kind: 'frame', time: start, parent: null }).end(now);
          }
          timestamp = args[0];
          start = usesGpu() ? now : undefined;
        }
        inFrame = true;
        try {
          return callback.apply(this, args);
        } finally {
          inFrame = false;
        }
      });
    };
  });
}
