import type { HipStream } from '../api';
import {
  HIPDNN_ATTR_PROFILING_ELAPSED_MS_EXT,
  HIPDNN_ATTR_PROFILING_HANDLE_EXT,
  HIPDNN_ATTR_PROFILING_RESET_EXT,
  HIPDNN_ATTR_PROFILING_START_EXT,
  HIPDNN_ATTR_PROFILING_STOP_EXT,
  HIPDNN_TYPE_BOOLEAN,
  HIPDNN_TYPE_FLOAT,
  HIPDNN_TYPE_HANDLE,
} from './constants';
import { ProfilingControlDescriptor } from './descriptor';

/** A `ProfilingControlDescriptor` without the numbers. It times whatever its stream runs between `start` and `stop`. */
export class ProfilingTimer {
  readonly #descriptor: ProfilingControlDescriptor;

  /** `target` is a stream, or a real hipDNN handle's address. `name` is what its measurements are called in the trace. */
  constructor(target: HipStream | bigint, name?: string) {
    this.#descriptor = new ProfilingControlDescriptor(name);
    this.#descriptor.setAttribute(HIPDNN_ATTR_PROFILING_HANDLE_EXT, HIPDNN_TYPE_HANDLE, 1, target);
  }

  /** May be called again once the last measurement was read. */
  start(): void {
    if (this.#descriptor.isFinalized) this.reset();
    this.#trigger(HIPDNN_ATTR_PROFILING_START_EXT);
  }

  stop(): void {
    this.#trigger(HIPDNN_ATTR_PROFILING_STOP_EXT);
  }

  async elapsedMs(): Promise<number> {
    try {
      if (!this.#descriptor.isFinalized) await this.#descriptor.finalizeAsync();
    } catch (error) {
      // Another caller may have finalized it meanwhile.
      if (!this.#descriptor.isFinalized) throw error;
    }
    return this.elapsedMsSync();
  }

  /** Blocks until the stream has reached the stop. */
  elapsedMsSync(): number {
    if (!this.#descriptor.isFinalized) this.#descriptor.finalize();
    return this.#descriptor.getAttribute(HIPDNN_ATTR_PROFILING_ELAPSED_MS_EXT, HIPDNN_TYPE_FLOAT);
  }

  /** Gives up the current measurement. If it was not read, this blocks until the stream is idle. */
  reset(): void {
    this.#trigger(HIPDNN_ATTR_PROFILING_RESET_EXT);
  }

  destroy(): void {
    this.#descriptor.destroy();
  }

  #trigger(attribute: number): void {
    this.#descriptor.setAttribute(attribute, HIPDNN_TYPE_BOOLEAN, 1, true);
  }
}
