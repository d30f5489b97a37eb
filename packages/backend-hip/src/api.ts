import type { Attributes, Profiler, SourceLocation, TaskKind } from '@kernspan/core';

export interface StreamOptions {
  /** The queue's name in the trace. */
  readonly name?: string | undefined;
  /** For a new stream, default 0. For the default stream, default the current device. */
  readonly device?: number | undefined;
}

export interface RunOptions {
  /** Default: `kernel`. `kernel`, `render`, `copy` and `fill` are timed on the device, the others on the host. */
  readonly kind?: TaskKind | undefined;
  readonly site?: SourceLocation | undefined;
  readonly attributes?: Attributes | undefined;
}

/** `x`, or `[x, y, z]` with 1 for what is left out. */
export type Dimensions = number | readonly number[];

export interface LaunchOptions {
  readonly grid: Dimensions;
  readonly block: Dimensions;
  /** One for each parameter: a buffer for a pointer, or a typed array that holds the value, such as `Int32Array.of(n)`. */
  readonly args?: readonly (DeviceBuffer | NodeJS.TypedArray)[] | undefined;
  readonly sharedBytes?: number | undefined;
  readonly site?: SourceLocation | undefined;
}

export interface Kernel {
  readonly name: string;
}

export interface DeviceBuffer {
  readonly address: bigint;
  readonly byteLength: number;
  destroy(): void;
}

/** A HIP or CUDA stream, and its queue on the bus. Its windows measure the tasks inside them, and may nest. */
export interface HipStream extends Profiler {
  /** The `hipStream_t` or `CUstream`, for other addons and FFI libraries. */
  readonly handle: bigint;
  readonly device: number;
  readonly deviceName: string;
  /** Makes one task of what `submit` puts on this stream, until it returns or its promise settles. */
  run<T>(name: string, submit: () => T, options?: RunOptions): T;
  /** This stream's later work waits for what `other` holds now. The host does not wait. */
  waitFor(other: HipStream): void;
  /** Resolves when the work submitted so far has finished and its times are published. */
  synchronize(): Promise<void>;
  /** Compiles an `extern "C" __global__` function for this stream's device, with hiprtc or NVRTC. */
  compile(source: string, name: string): Kernel;
  launch(kernel: Kernel, options: LaunchOptions): void;
  allocate(byteLength: number): DeviceBuffer;
  fill(buffer: DeviceBuffer, byte: number): void;
  /** `data` may be reused when this returns. */
  write(buffer: DeviceBuffer, data: ArrayBufferView): void;
  /** Blocks until the stream has finished. Await `synchronize()` first to keep the event loop free. */
  read(buffer: DeviceBuffer): ArrayBuffer;
  /** Ends the queue, and destroys the stream unless it was adopted. Work in flight is still timed. */
  destroy(): void;
}
